#include "table/files/side_names.h"

#include <algorithm>
#include <cctype>

#include "table/contents.h"
#include "table/store.h"

namespace weir::table {
namespace {

// Readable, and safe in a path and a URI. The table's id keeps it unique.
std::string PathComponent(std::string_view name) {
  std::string safe(name.substr(0, 64));
  std::ranges::replace_if(
      safe, [](unsigned char c) { return c > 127 || std::isalnum(c) == 0; }, '_');
  return safe;
}

std::string_view SuffixOf(Side side) {
  constexpr PerSide<std::string_view> kSuffixes = {{"", "errors", "changes", "fences"}};
  return kSuffixes[side];
}

}  // namespace

std::string DirectoryOf(const StoreOptions& options, const TableDefinition& definition) {
  if (definition.is_lake()) return options.warehouse + "/" + definition.lake_directory;
  return fmt::format("{}/{}/{}-{:016x}", options.warehouse, PathComponent(definition.name.ns),
                     PathComponent(definition.name.name), definition.id.value());
}

TableName IcebergName(const TableName& table, Side side) {
  return {table.ns,
          side == Side::kRows ? table.name : fmt::format("{}${}", table.name, SuffixOf(side))};
}

std::string LocationOf(const std::string& table_location, Side side) {
  return side == Side::kRows ? table_location
                             : fmt::format("{}/{}", table_location, SuffixOf(side));
}

Uuid UuidOf(Uuid table, Side side) {
  table.bytes.back() ^= static_cast<uint8_t>(side);
  return table;
}

std::vector<std::string> DirectoriesOf(const std::string& table_location) {
  std::vector<std::string> directories;
  for (const Side side : kSides) {
    directories.push_back(LocationOf(table_location, side) + "/data");
    directories.push_back(LocationOf(table_location, side) + "/metadata");
  }
  return directories;
}

}  // namespace weir::table
