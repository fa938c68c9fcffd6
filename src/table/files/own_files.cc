#include "table/files/own_files.h"

#include <algorithm>
#include <array>

namespace weir::table {
namespace {

// `#` is one decimal digit or more, and `x` a hexadecimal one. Engines put a UUID in the names of
// their manifests, and a task's number before those of their data files.
constexpr auto kOwnNames = std::to_array<std::string_view>({
    "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx.parquet",
    "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx.s#.parquet",
    "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx-wxxxxxxxx.s#.parquet",
    "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx-fxxxxxxxx.s#.parquet",
    "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx-deletes.parquet",
    "#-m#.avro",
    "snap-#.avro",
    "#-xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx.metadata.json",
});

bool HasForm(std::string_view name, std::string_view form) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  for (const char wanted : form) {
    if (name.empty()) return false;
    size_t size = name.front() == wanted ? 1 : 0;
    if (wanted == 'x') size = kDigits.find(name.front()) != std::string_view::npos ? 1 : 0;
    if (wanted == '#') size = std::min(name.find_first_not_of(kDigits.substr(0, 10)), name.size());
    if (size == 0) return false;
    name.remove_prefix(size);
  }
  return name.empty();
}

}  // namespace

bool IsOwnFileName(std::string_view name) {
  return std::ranges::any_of(kOwnNames, [&](std::string_view form) { return HasForm(name, form); });
}

}  // namespace weir::table
