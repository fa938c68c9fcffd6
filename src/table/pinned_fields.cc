#include "table/pinned_fields.h"

#include <fmt/format.h>

#include <sstream>

namespace weir::table {
namespace {

// The reader's id follows. The value is field ids, each followed by a space.
constexpr std::string_view kPinProperties = "table/pinned-by/";

std::string PinProperty(TableId reader) { return fmt::format("{}{}", kPinProperties, reader); }

void AddPinned(const std::string& text, std::set<FieldId>& fields) {
  std::istringstream in(text);
  for (int32_t id = 0; in >> id;) fields.emplace(id);
}

}  // namespace

void PinFields(TableDefinition& table, TableId reader, const std::set<FieldId>& fields) {
  table.properties.erase(PinProperty(reader));
  for (const FieldId id : fields) table.properties[PinProperty(reader)] += fmt::format("{} ", id);
}

std::set<FieldId> PinnedFields(const TableDefinition& table, TableId reader) {
  std::set<FieldId> fields;
  const auto found = table.properties.find(PinProperty(reader));
  if (found != table.properties.end()) AddPinned(found->second, fields);
  return fields;
}

std::set<FieldId> PinnedFields(const TableDefinition& table) {
  std::set<FieldId> fields;
  for (const auto& [name, text] : table.properties) {
    if (name.starts_with(kPinProperties)) AddPinned(text, fields);
  }
  return fields;
}

}  // namespace weir::table
