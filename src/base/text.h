// Small operations on text that several parts need.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weir {

// Lowers A to Z and nothing else, which is how SQL compares names.
std::string FoldCase(std::string_view text);

// Writes control characters as \xNN, so that the text stays on one line of a log or a terminal.
std::string EscapeControls(std::string_view text);

// The whole of `text` as a decimal integer.
std::optional<int64_t> ParseInteger(std::string_view text);

// "512 B", "1.5 MiB".
std::string FormatBytes(uint64_t bytes);

}  // namespace weir
