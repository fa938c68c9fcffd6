#include "postgres/text_forms.h"

#include <arrow/util/utf8.h>

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "base/text.h"
#include "postgres/errors.h"

namespace weir::postgres {
namespace {

bool IsNullWord(std::string_view text) { return text.size() == 4 && FoldCase(text) == "null"; }

void SkipSpaces(std::string_view& rest) {
  rest.remove_prefix(std::min(rest.find_first_not_of(kSpaces), rest.size()));
}

char TakeByte(std::string_view& rest, size_t digits, int base) {
  const std::string_view text = rest.substr(0, digits);
  uint8_t byte = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), byte, base);
  if (text.size() < digits || error != std::errc() || end != text.end()) {
    Fail(sql::kInvalidTextRepresentation, "a bytea is written as \\x and pairs of hex digits");
  }
  rest.remove_prefix(digits);
  return static_cast<char>(byte);
}

[[noreturn]] void FailArray() {
  Fail(sql::kInvalidTextRepresentation, R"(malformed array; write one as {{1,"a b",NULL}})");
}

char TakeArrayCharacter(std::string_view& rest) {
  if (rest.empty()) FailArray();
  const char c = rest.front();
  rest.remove_prefix(1);
  return c;
}

std::string TakeQuotedElement(std::string_view& rest) {
  std::string element;
  for (char c = TakeArrayCharacter(rest); c != '"'; c = TakeArrayCharacter(rest)) {
    element += c == '\\' ? TakeArrayCharacter(rest) : c;
  }
  return element;
}

std::optional<std::string> TakeBareElement(std::string_view& rest) {
  std::string element;
  size_t size_without_spaces = 0;
  bool escaped = false;
  while (!rest.starts_with(',') && !rest.starts_with('}')) {
    const char c = TakeArrayCharacter(rest);
    if (c == '"' || c == '{') FailArray();
    escaped = escaped || c == '\\';
    element += c == '\\' ? TakeArrayCharacter(rest) : c;
    if (kSpaces.find(c) == std::string_view::npos) size_without_spaces = element.size();
  }
  element.resize(size_without_spaces);
  if (element.empty()) FailArray();
  if (!escaped && IsNullWord(element)) return std::nullopt;
  return element;
}

std::optional<std::string> TakeElement(std::string_view& rest) {
  SkipSpaces(rest);
  if (rest.starts_with('{'))
    Fail(sql::kFeatureNotSupported, "an array may have only one dimension");
  if (!rest.starts_with('"')) return TakeBareElement(rest);
  rest.remove_prefix(1);
  std::string element = TakeQuotedElement(rest);
  SkipSpaces(rest);
  return element;
}

}  // namespace

void RequireUtf8(std::string_view text) {
  arrow::util::InitializeUTF8();
  if (!arrow::util::ValidateUTF8(text)) {
    Fail(sql::kCharacterNotInRepertoire,
         "the text is not valid UTF-8, which is the only encoding that Weir reads");
  }
}

std::string_view Trim(std::string_view text) {
  SkipSpaces(text);
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

void AppendUuid(std::string_view bytes, std::string& out) {
  for (const size_t size : {4, 2, 2, 2}) {
    AppendHex(bytes.substr(0, size), out);
    out += '-';
    bytes.remove_prefix(size);
  }
  AppendHex(bytes, out);
}

std::string ReadBytea(std::string_view text) {
  std::string bytes;
  if (text.starts_with("\\x")) {
    text.remove_prefix(2);
    for (SkipSpaces(text); !text.empty(); SkipSpaces(text)) bytes += TakeByte(text, 2, 16);
    return bytes;
  }
  while (!text.empty()) {
    const char c = text.front();
    const bool doubled = text.starts_with("\\\\");
    text.remove_prefix(doubled ? 2 : 1);
    bytes += c == '\\' && !doubled ? TakeByte(text, 3, 8) : c;
  }
  return bytes;
}

void AppendQuoted(std::string_view text, std::string& out) {
  out += '"';
  for (const char c : text) {
    if (c == '"' || c == '\\') out += '\\';
    out += c;
  }
  out += '"';
}

void AppendArrayElement(std::string_view text, std::string& out) {
  const auto special = [](char c) {
    return c == '{' || c == '}' || c == ',' || c == '"' || c == '\\' || c == ' ' ||
           (c >= '\t' && c <= '\r');
  };
  if (text.empty() || IsNullWord(text) || std::ranges::any_of(text, special)) {
    AppendQuoted(text, out);
  } else {
    out += text;
  }
}

ArrayElements ReadTextArray(std::string_view text) {
  std::string_view rest = Trim(text);
  if (TakeArrayCharacter(rest) != '{') FailArray();
  ArrayElements elements;
  if (Trim(rest) == "}") return elements;
  char separator = ',';
  while (separator == ',') {
    if (elements.size() == kMaxArrayElements) {
      Fail(sql::kProgramLimitExceeded, "an array may have at most {} elements", kMaxArrayElements);
    }
    elements.push_back(TakeElement(rest));
    separator = TakeArrayCharacter(rest);
  }
  if (separator != '}' || !rest.empty()) FailArray();
  return elements;
}

}  // namespace weir::postgres
