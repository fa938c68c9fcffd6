#include "cli/display.h"

#include <fmt/format.h>

#include <algorithm>
#include <clocale>
#include <cwchar>

namespace weir::cli {
namespace {

// Data is UTF-8 whatever the user's locale is. Affects only this thread.
class ScopedUtf8Locale {
 public:
  ScopedUtf8Locale() {
    static const auto kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    previous_ = uselocale(kUtf8);
  }
  ~ScopedUtf8Locale() { uselocale(previous_); }

 private:
  locale_t previous_;
};

// These make a terminal show the rest of the line in another order.
bool ReordersText(wchar_t c) {
  return (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

std::string Escape(char32_t c) {
  if (c == U'\n') return "\\n";
  if (c == U'\r') return "\\r";
  if (c == U'\t') return "\\t";
  const auto code = static_cast<uint32_t>(c);
  if (code < 0x80) return fmt::format("\\x{:02x}", code);
  return code <= 0xffff ? fmt::format("\\u{:04x}", code) : fmt::format("\\U{:08x}", code);
}

}  // namespace

DisplayText ForDisplay(std::string_view bytes) {
  if (std::ranges::all_of(bytes, [](char c) { return c >= ' ' && c <= '~'; })) {
    return {std::string(bytes), bytes.size()};
  }
  const ScopedUtf8Locale utf8;
  DisplayText shown;
  const auto add = [&shown](std::string_view text, size_t width) {
    shown.text += text;
    shown.width += width;
  };
  while (!bytes.empty()) {
    wchar_t c = 0;
    std::mbstate_t state{};
    size_t size = std::max<size_t>(std::mbrtowc(&c, bytes.data(), bytes.size(), &state), 1);
    if (size > bytes.size()) {
      size = 1;
      add(fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes.front())), 4);
    } else if (c == 0 || wcwidth(c) < 0 || ReordersText(c)) {
      const std::string escaped = Escape(c);
      add(escaped, escaped.size());
    } else {
      add(bytes.substr(0, size), wcwidth(c));
    }
    bytes.remove_prefix(size);
  }
  return shown;
}

std::string Counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", fmt::group_digits(count), noun, count == 1 ? "" : "s");
}

}  // namespace weir::cli
