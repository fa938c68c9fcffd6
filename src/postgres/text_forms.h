// PostgreSQL's text forms of bytes and arrays, and the check on a client's text.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir::postgres {

inline constexpr std::string_view kSpaces = " \t\n\r\v\f";

// Throws unless `text` is UTF-8.
void RequireUtf8(std::string_view text);

std::string_view Trim(std::string_view text);

void AppendUuid(std::string_view bytes, std::string& out);

// Reads the hex form, \x00ff, or the escape form, a\000\\. Throws.
std::string ReadBytea(std::string_view text);

// In double quotes, with a backslash before each quote and backslash.
void AppendQuoted(std::string_view text, std::string& out);

// Quotes only an element that would read back as something else.
void AppendArrayElement(std::string_view text, std::string& out);

using ArrayElements = std::vector<std::optional<std::string>>;

// Each element costs far more memory than its two bytes on the wire.
inline constexpr size_t kMaxArrayElements = 1'000'000;

// Reads an array of one dimension, such as {1,"a b",NULL}. Throws.
ArrayElements ReadTextArray(std::string_view text);

}  // namespace weir::postgres
