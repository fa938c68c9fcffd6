#include "codec/utf8.h"

#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <cstdint>

namespace weir::codec {
namespace {

size_t SequenceBytes(char lead) { return std::max(std::countl_one(static_cast<uint8_t>(lead)), 1); }

}  // namespace

bool IsUtf8(std::string_view text) { return simdjson::validate_utf8(text.data(), text.size()); }

size_t Utf8PrefixBytes(std::string_view text) {
  size_t at = 0;
  while (at < text.size()) {
    const std::string_view sequence = text.substr(at, SequenceBytes(text[at]));
    if (static_cast<uint8_t>(text[at]) >= 0x80 && !IsUtf8(sequence)) break;
    at += sequence.size();
  }
  return at;
}

char32_t TakeCodePoint(std::string_view& text) {
  const size_t size = std::min({SequenceBytes(text[0]), text.size(), size_t{4}});
  char32_t code_point = static_cast<uint8_t>(text[0]);
  if (size > 1) code_point &= 0x7fU >> size;
  for (size_t i = 1; i < size; ++i) {
    code_point = (code_point << 6U) | (static_cast<uint8_t>(text[i]) & 0x3fU);
  }
  text.remove_prefix(size);
  return code_point;
}

void AppendCodePoint(char32_t code_point, std::string& out) {
  if (code_point < 0x80) return out.push_back(static_cast<char>(code_point));
  unsigned trailing = 1;
  if (code_point >= 0x800) ++trailing;
  if (code_point >= 0x10000) ++trailing;
  out.push_back(static_cast<char>((0xff80U >> trailing) | (code_point >> (6 * trailing))));
  while (trailing-- > 0) {
    out.push_back(static_cast<char>(0x80U | ((code_point >> (6 * trailing)) & 0x3fU)));
  }
}

std::string_view Utf8Prefix(std::string_view text, size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  while (max_bytes > 0 && (static_cast<uint8_t>(text[max_bytes]) & 0xc0U) == 0x80) --max_bytes;
  return text.substr(0, max_bytes);
}

}  // namespace weir::codec
