// Small operations on text that several parts need.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace weir {

// Lowers A to Z and nothing else, which is how SQL compares names.
std::string FoldCase(std::string_view text);

// Writes control characters as \xNN, so that the text stays on one line of a log or a terminal.
std::string EscapeControls(std::string_view text);

bool IsAmong(std::string_view word, std::initializer_list<std::string_view> words);

// Two digits for each byte, in lower case.
void AppendHex(std::string_view bytes, std::string& out);

// In the standard alphabet, with padding.
std::string ToBase64(std::string_view bytes);

// Nothing unless `text` is exactly what ToBase64() would give.
std::optional<std::string> FromBase64(std::string_view text);

// The whole of `text` as a decimal integer.
std::optional<int64_t> ParseInteger(std::string_view text);

// "512 B", "1.5 MiB".
std::string FormatBytes(uint64_t bytes);

}  // namespace weir
