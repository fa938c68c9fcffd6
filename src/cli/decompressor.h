// Streaming gzip and zstd. Streams that were concatenated read as one.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

namespace weir::cli {

class Decompressor {
 public:
  static constexpr size_t kMagicBytes = 4;

  // For a file that starts with `head`, or null if it is not compressed.
  static std::unique_ptr<Decompressor> For(std::string_view head);

  virtual ~Decompressor() = default;

  // Consumes some of `in`, and returns how much of `out` it filled. Throws kInvalid.
  virtual size_t Step(std::string_view& in, std::span<char> out) = 0;

  // Whether the input may end here: all that it consumed is complete, and its checksums are right.
  virtual bool complete() const = 0;
};

}  // namespace weir::cli
