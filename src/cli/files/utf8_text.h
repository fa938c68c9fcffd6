// Text in the encodings that people save it in, as UTF-8 without a byte order mark.
//
// With no encoding given and no mark, it is UTF-8 unless its first bytes say UTF-16, or those
// beyond ASCII say Windows-1252. Text that is taken for UTF-8 passes unchanged and unchecked.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "cli/files/lookahead.h"

namespace weir::cli {

inline constexpr std::string_view kGuessedEncoding =
    "it is not UTF-8, so it is read as Windows-1252; --encoding overrides that";

// Throws kInvalid for an unknown encoding, and for bytes that are not of the one in use.
class Utf8Text {
 public:
  Utf8Text(Pieces bytes, const std::string& encoding);

  // As Pieces does.
  std::string_view Read();

  // Whether what was read so far was taken for Windows-1252, which the user should hear of.
  bool guessed() const { return guessed_; }

 private:
  void Use(const std::string& encoding);
  std::string_view ReadAscii();
  std::string_view ReadConverted();

  Lookahead bytes_;
  bool decided_ = false;
  bool guessed_ = false;
  std::string encoding_;
  std::shared_ptr<void> converter_;  // Null for UTF-8.
  std::string converted_;
  bool at_start_ = true;
  int64_t line_ = 1;
};

// The same for the start of a file, up to its first fault, since it may end inside a character.
std::string ReadSample(std::string_view head, const std::string& encoding);

}  // namespace weir::cli
