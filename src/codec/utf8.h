// UTF-8, as strictly as Unicode has it: no overlong forms and no surrogates.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace weir::codec {

bool IsUtf8(std::string_view text);

// How many bytes of `text` come before its first fault.
size_t Utf8PrefixBytes(std::string_view text);

// Takes the first character off `text`, which is not empty. Reads no further than its end even if
// it is not UTF-8.
char32_t TakeCodePoint(std::string_view& text);

void AppendCodePoint(char32_t code_point, std::string& out);

// At most `max_bytes` of `text`, cut between characters.
std::string_view Utf8Prefix(std::string_view text, size_t max_bytes);

}  // namespace weir::codec
