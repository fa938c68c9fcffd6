#include "cli/files/utf8_text.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "codec/utf8.h"

namespace weir::cli {
namespace {

using namespace std::string_view_literals;

constexpr size_t kEncodingSampleBytes = 256_KiB;
constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";

bool IsBeyondAscii(char c) { return static_cast<uint8_t>(c) >= 0x80; }

// By a byte order mark, or by the zeros that ASCII characters have in UTF-16. Empty if neither.
std::string EncodingOfStart(std::string_view head) {
  static constexpr auto kMarks = std::to_array<std::array<std::string_view, 2>>({
      {kUtf8Mark, "UTF-8"},
      {"\xff\xfe\0\0"sv, "UTF-32LE"},
      {"\0\0\xfe\xff"sv, "UTF-32BE"},
      {"\xff\xfe", "UTF-16LE"},
      {"\xfe\xff", "UTF-16BE"},
  });
  for (const auto& [mark, encoding] : kMarks) {
    if (head.starts_with(mark)) return std::string(encoding);
  }
  if (head.size() < 4 || (head[0] == 0) != (head[2] == 0) || (head[1] == 0) != (head[3] == 0) ||
      (head[0] == 0) == (head[1] == 0)) {
    return "";
  }
  return head[0] == 0 ? "UTF-16BE" : "UTF-16LE";
}

// What the bytes beyond ASCII look like.
struct HighBytes {
  size_t characters = 0;  // Of UTF-8.
  size_t strays = 0;      // Bytes that are part of none.
  size_t total = 0;
  size_t in_words = 0;  // In runs of three or more, as Cyrillic, Greek or Chinese text has them.

  explicit HighBytes(std::string_view text) {
    for (const char* at = text.begin(); at != text.end();) {
      const char* const first = std::find_if(at, text.end(), IsBeyondAscii);
      at = std::find_if_not(first, text.end(), IsBeyondAscii);
      AddRun({first, at});
    }
  }

  void AddRun(std::string_view run) {
    total += run.size();
    if (run.size() >= 3) in_words += run.size();
    while (!run.empty()) {
      const size_t size = std::countl_one(static_cast<uint8_t>(run[0]));
      const bool valid = codec::IsUtf8(run.substr(0, size));
      ++(valid ? characters : strays);
      run.remove_prefix(valid ? size : 1);
    }
  }

  bool SuggestUtf8() const { return characters > 0 && characters >= strays; }
  bool SuggestWindows1252() const { return !SuggestUtf8() && 2 * in_words <= total; }
};

}  // namespace

Utf8Text::Utf8Text(Pieces bytes, const std::string& encoding) : bytes_(std::move(bytes)) {
  const std::string shown = EncodingOfStart(bytes_.Peek(4));
  // iconv would take "UTF-16" with no mark for big-endian.
  const bool shown_is_closer = FoldCase(shown).starts_with(FoldCase(encoding));
  if (const std::string& name = shown_is_closer ? shown : encoding; !name.empty()) Use(name);
}

void Utf8Text::Use(const std::string& encoding) {
  decided_ = true;
  encoding_ = encoding;
  if (FoldCase(encoding) == "utf-8" || FoldCase(encoding) == "utf8") {
    if (at_start_ && bytes_.Peek(3).starts_with(kUtf8Mark)) bytes_.Skip(kUtf8Mark.size());
    return;
  }
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (std::bit_cast<intptr_t>(converter) == -1) {
    throw Error(ErrorKind::kInvalid, "there is no encoding {}; `iconv -l` lists them", encoding);
  }
  converter_.reset(converter, iconv_close);
}

std::string_view Utf8Text::Read() {
  if (!decided_) return ReadAscii();
  return converter_ ? ReadConverted() : bytes_.Read();
}

// ASCII is the same in both candidates, so the choice waits for the first other byte.
std::string_view Utf8Text::ReadAscii() {
  std::string_view bytes = bytes_.Peek(1);
  if (bytes.empty() || !IsBeyondAscii(bytes[0])) {
    bytes = {bytes.begin(), std::ranges::find_if(bytes, IsBeyondAscii)};
    bytes_.Skip(bytes.size());
    line_ += std::ranges::count(bytes, '\n');
    at_start_ = false;
    return bytes;
  }
  guessed_ = HighBytes(bytes_.Peek(kEncodingSampleBytes)).SuggestWindows1252();
  Use(guessed_ ? "Windows-1252" : "UTF-8");
  return Read();
}

std::string_view Utf8Text::ReadConverted() {
  const std::string_view bytes = bytes_.Peek(kEncodingSampleBytes);
  if (bytes.empty()) return {};
  if (guessed_ && HighBytes(bytes).SuggestUtf8()) {
    throw Error(ErrorKind::kInvalid,
                "it starts as Windows-1252 but has UTF-8 after line {}; convert the parts to one "
                "encoding, or name it with --encoding",
                line_);
  }
  converted_.resize(4 * bytes.size());
  auto* in = const_cast<char*>(bytes.data());
  char* out = converted_.data();
  size_t in_left = bytes.size();
  size_t out_left = converted_.size();
  const bool stopped = iconv(converter_.get(), &in, &in_left, &out, &out_left) == SIZE_MAX;
  std::string_view text(converted_.data(), out);
  line_ += std::ranges::count(text, '\n');
  // What stopped it comes first in the next call, with more bytes after it if there are any.
  if (stopped && in_left == bytes.size()) {
    throw Error(ErrorKind::kInvalid,
                "line {} is not {}; the file is cut short or damaged, or needs another --encoding",
                line_, encoding_);
  }
  bytes_.Skip(bytes.size() - in_left);
  if (std::exchange(at_start_, false) && text.starts_with(kUtf8Mark)) {
    text.remove_prefix(kUtf8Mark.size());
  }
  return text.empty() ? ReadConverted() : text;
}

std::string ReadSample(std::string_view head, const std::string& encoding) {
  Utf8Text text(PiecesOf(head), encoding);
  std::string sample;
  try {
    for (std::string_view piece = text.Read(); !piece.empty(); piece = text.Read()) sample += piece;
  } catch (const Error&) {
    if (sample.empty()) throw;
  }
  return sample;
}

}  // namespace weir::cli
