// A file or standard input, read in pieces and decompressed if its first bytes say gzip or zstd.
//
// The end is reported only if the input is whole: an archive that is cut short or damaged throws.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.h"
#include "base/error.h"
#include "cli/decompressor.h"

namespace weir::cli {

inline constexpr std::string_view kStandardInput = "-";
inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// An error that names the file.
class InputError : public Error {
 public:
  using Error::Error;
};

// Throws InputError. A view that it returns lasts until the next call. Throws Interrupted.
class Input {
 public:
  // Throws what the constructor would, without opening the file, which may be a pipe.
  static void RequireReadable(const std::string& path);

  static bool IsRegularFile(const std::string& path);

  explicit Input(const std::string& path);

  // The next bytes, as soon as there are any. Empty at the end.
  std::string_view Read();

  // At least `size` of the next bytes, or all that remain, which Read() still returns.
  std::string_view Peek(size_t size);

  bool can_rewind() const { return size_bytes_.has_value(); }
  void Rewind();

  // Goes on as a temporary file with all that was left to read, decompressed. Calls `tick` often.
  void Spool(const std::function<void()>& tick);

  // After Peek(): whether the file itself holds just what Read() gives, so that a reader may open
  // it and seek in it. That reader then says how far it is.
  bool is_plain_file() const { return can_rewind() && start_ == 0 && !decompressor_; }
  Descriptor OpenPlain() const;
  void SetProgress(int64_t done, int64_t total);

  const std::string& name() const { return name_; }

  // Before decompression. A pipe has no size.
  uint64_t consumed_bytes() const { return consumed_bytes_; }
  std::optional<uint64_t> size_bytes() const { return size_bytes_; }

 private:
  void DetectCompression();
  bool FillRaw();
  std::string_view ReadDecompressed();
  std::string_view ReadPiece();

  std::string name_;
  Descriptor file_;
  std::optional<uint64_t> size_bytes_;
  int64_t start_ = 0;  // Standard input may be a file that was partly read.
  uint64_t consumed_bytes_ = 0;
  bool ended_ = false;
  std::unique_ptr<Decompressor> decompressor_;
  std::string raw_;
  std::string_view unread_;  // Of `raw_`.
  std::string piece_;
  std::string peeked_;
};

// The lines of an Input without their ends, skipping a byte order mark and blank lines.
class LineReader {
 public:
  explicit LineReader(Input& input) : input_(input) {}

  // Lasts until the next call. Throws kOverLimit for a line longer than 64 MiB.
  std::optional<std::string_view> Next();

 private:
  std::optional<std::string_view> NextRaw();

  Input& input_;
  std::string_view piece_;
  std::string joined_;
  bool first_ = true;
};

// Without the spaces, tabs and line ends around it.
std::string_view Trim(std::string_view text);

}  // namespace weir::cli
