// A stream of bytes whose next ones can be looked at before they are taken.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace weir::cli {

// Gives a stream's next bytes, which last until the next call, and none at its end.
using Pieces = std::function<std::string_view()>;

// The bytes outlive the result.
inline Pieces PiecesOf(std::string_view bytes) {
  return [bytes]() mutable { return std::exchange(bytes, {}); };
}

// A view that it returns lasts until the next Peek() or Read().
class Lookahead {
 public:
  explicit Lookahead(Pieces pieces) : pieces_(std::move(pieces)) {}

  // At least `size` of the next bytes, or all that remain.
  std::string_view Peek(size_t size) {
    while (held().size() < size && !ended_) {
      held_.erase(0, std::exchange(taken_, 0));
      held_ += Pull();
    }
    return held();
  }

  // Takes bytes that Peek() has shown.
  void Skip(size_t size) { taken_ += size; }

  // Takes the next bytes, as soon as there are any. None at the end.
  std::string_view Read() {
    const std::string_view bytes = held();
    Skip(bytes.size());
    return bytes.empty() && !ended_ ? Pull() : bytes;
  }

  // Whether the last Peek() showed all that remains.
  bool ended() const { return ended_; }

 private:
  std::string_view held() const { return std::string_view(held_).substr(taken_); }

  std::string_view Pull() {
    const std::string_view piece = pieces_();
    ended_ = piece.empty();
    return piece;
  }

  Pieces pieces_;
  std::string held_;
  size_t taken_ = 0;
  bool ended_ = false;
};

}  // namespace weir::cli
