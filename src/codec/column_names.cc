#include "codec/column_names.h"

#include <fmt/format.h>

#include <array>
#include <unordered_map>
#include <unordered_set>

#include "codec/utf8.h"
#include "schema/reserved_names.h"

namespace weir::codec {
namespace {

constexpr size_t kMaxNameBytes = 128;

// Every `step`-th character from `first` to `last` is a capital, `to_lower` below its small form.
struct Capitals {
  char32_t first;
  char32_t last;
  int to_lower;
  unsigned step = 1;
};

// Spark and PyIceberg ignore case beyond ASCII. These are the Latin, Greek, Cyrillic and Armenian
// alphabets; a table of our own keeps names from depending on the machine's locales.
constexpr auto kCapitals = std::to_array<Capitals>({
    {'A', 'Z', 32},          {0xc0, 0xd6, 32},        {0xd8, 0xde, 32},
    {0x100, 0x12e, 1, 2},    {0x132, 0x136, 1, 2},    {0x139, 0x147, 1, 2},
    {0x14a, 0x176, 1, 2},    {0x178, 0x178, -121},    {0x179, 0x17d, 1, 2},
    {0x1a0, 0x1a4, 1, 2},    {0x1af, 0x1af, 1},       {0x1cd, 0x1db, 1, 2},
    {0x1f8, 0x21e, 1, 2},    {0x386, 0x386, 38},      {0x388, 0x38a, 37},
    {0x38c, 0x38c, 64},      {0x38e, 0x38f, 63},      {0x391, 0x3ab, 32},
    {0x3c2, 0x3c2, 1},       {0x400, 0x40f, 80},      {0x410, 0x42f, 32},
    {0x460, 0x480, 1, 2},    {0x48a, 0x4be, 1, 2},    {0x4d0, 0x52e, 1, 2},
    {0x531, 0x556, 48},      {0x1e00, 0x1e94, 1, 2},  {0x1ea0, 0x1efe, 1, 2},
    {0x2126, 0x2126, -7517}, {0x212a, 0x212a, -8383}, {0x212b, 0x212b, -8262},
    {0xff21, 0xff3a, 32},
});

char32_t ToLower(char32_t c) {
  for (const Capitals& range : kCapitals) {
    if (c < range.first) break;
    if (c <= range.last && (c - range.first) % range.step == 0) return c + range.to_lower;
  }
  return c;
}

bool IsDigit(char32_t c) { return c >= '0' && c <= '9'; }

}  // namespace

std::string FoldName(std::string_view name) {
  std::string folded;
  while (!name.empty()) AppendCodePoint(ToLower(TakeCodePoint(name)), folded);
  return folded;
}

std::string CleanName(std::string_view key) {
  constexpr char32_t kNoBreakSpace = 0xa0;  // Follows the last control character.
  std::string name = key.empty() || IsDigit(static_cast<uint8_t>(key[0])) ? "_" : "";
  while (!key.empty()) {
    const char32_t c = TakeCodePoint(key);
    const bool kept =
        IsDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c > kNoBreakSpace;
    AppendCodePoint(kept ? c : U'_', name);
  }
  return std::string(Utf8Prefix(name, kMaxNameBytes));
}

std::vector<std::string> NameFields(std::span<const std::string_view> keys,
                                    const std::vector<Field>& siblings, bool top_level) {
  std::unordered_set<std::string> taken;
  for (const Field& field : siblings) taken.insert(FoldName(field.name));
  if (top_level) {
    for (const Field& field : SystemFields()) taken.insert(field.name);
    for (const std::string_view name : kReadersColumns) taken.emplace(name);
  }
  const auto claim = [&](std::string_view name) { return taken.insert(FoldName(name)).second; };

  // Keys that can keep their spelling choose first.
  std::vector<std::string> names(keys.size());
  for (size_t i = 0; i < keys.size(); ++i) {
    if (CleanName(keys[i]) == keys[i] && claim(keys[i])) names[i] = keys[i];
  }
  std::unordered_map<std::string, int> last_suffix;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (!names[i].empty()) continue;
    const std::string clean = CleanName(keys[i]);
    int& suffix = last_suffix.try_emplace(FoldName(clean), 1).first->second;
    for (names[i] = clean; !claim(names[i]);) names[i] = fmt::format("{}_{}", clean, ++suffix);
  }
  return names;
}

}  // namespace weir::codec
