#include "table/namespace_properties.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "table/store.h"

namespace weir::table {
namespace {

// They are held in memory, for up to kMaxTables namespaces.
constexpr size_t kMaxNamespacePropertyBytes = 16_KiB;

std::string NamespacePropertiesKey(std::string_view name) {
  return "namespace-properties/" + FoldCase(name);
}

}  // namespace

NamespaceProperties PropertiesOfNamespace(const Store& store, std::string_view name) {
  const std::optional<std::string> stored = store.GetState(NamespacePropertiesKey(name));
  return stored ? nlohmann::json::parse(*stored).get<NamespaceProperties>() : NamespaceProperties();
}

log::Entry NamespacePropertiesEntry(std::string_view name, const NamespaceProperties& properties) {
  if (properties.empty()) return StateEntry(NamespacePropertiesKey(name), std::nullopt);
  const std::string text = nlohmann::json(properties).dump();
  if (text.size() > kMaxNamespacePropertyBytes) {
    throw Error(ErrorKind::kOverLimit, "the properties of a namespace may take at most {}",
                FormatBytes(kMaxNamespacePropertyBytes));
  }
  return StateEntry(NamespacePropertiesKey(name), text);
}

}  // namespace weir::table
