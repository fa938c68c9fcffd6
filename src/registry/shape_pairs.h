// The pairs of types that remain to be compared. Each is given out once, so recursive types end.
#pragma once

#include <fmt/format.h>

#include <deque>
#include <optional>
#include <set>
#include <string>

#include "codec/framed/shape.h"
#include "registry/compatibility.h"

namespace weir::registry {

class ShapePairs {
 public:
  struct Pair {
    const codec::Shape* reader;
    const codec::Shape* writer;
    std::string place;
  };

  void Add(const codec::Shape* reader, const codec::Shape* writer, std::string place) {
    if (seen_.emplace(reader, writer).second)
      waiting_.push_back({reader, writer, std::move(place)});
  }

  // Nothing at the end, or once there are faults enough.
  std::optional<Pair> Next() {
    if (waiting_.empty() || faults_.size() >= kMaxFaults) return std::nullopt;
    Pair pair = std::move(waiting_.front());
    waiting_.pop_front();
    return pair;
  }

  void Fault(std::string_view place, std::string_view fault) {
    if (faults_.size() < kMaxFaults) faults_.push_back(fmt::format("{}: {}", place, fault));
  }
  const Faults& faults() const { return faults_; }

 private:
  std::set<std::pair<const codec::Shape*, const codec::Shape*>> seen_;
  std::deque<Pair> waiting_;
  Faults faults_;
};

}  // namespace weir::registry
