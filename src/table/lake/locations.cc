#include "table/lake/locations.h"

#include "base/error.h"
#include "base/text.h"
#include "cluster/join.h"
#include "table/files/flusher.h"
#include "table/stored_state.h"
#include "table/table.h"

namespace weir::table {
namespace {

constexpr size_t kMaxLocationBytes = 4096;

[[noreturn]] void RefuseLocation(std::string_view location, std::string_view why) {
  throw Error(ErrorKind::kInvalid, "the location \"{:.300}\" {}", EscapeControls(location), why);
}

}  // namespace

std::string PathInWarehouse(const std::string& warehouse, std::string_view location) {
  if (location.size() > kMaxLocationBytes || location.find('\0') != std::string_view::npos) {
    RefuseLocation(location, "cannot name a file");
  }
  const std::string path = ToPath(location);
  if (!path.starts_with(warehouse + "/")) {
    RefuseLocation(location, "is outside the warehouse, " + ToLocation(warehouse));
  }
  const std::string parts = path.substr(warehouse.size()) + "/";
  for (const std::string_view part : {"//", "/./", "/../"}) {
    if (parts.find(part) == std::string::npos) continue;
    RefuseLocation(location,
                   "has \"..\", \".\" or an empty part, and so may be outside the warehouse");
  }
  if (parts.starts_with(fmt::format("/{}/", cluster::kLogDirectory))) {
    RefuseLocation(location, "is in the directory of a cluster's log");
  }
  return path.substr(warehouse.size() + 1);
}

Locations::Locations(Store& store, std::optional<TableId> except)
    : files_(store.files()),
      options_(store.options()),
      warehouse_(store.options().warehouse),
      real_warehouse_(files_.RealPath(warehouse_)) {
  const auto add = [&](const TableDefinition& definition) {
    if (definition.id == except) return;
    owners_[DirectoryOf(store.options(), definition).substr(warehouse_.size() + 1)] =
        definition.name;
  };
  for (const TablePtr& table : store.definitions()->Tables()) add(*table->definition());
  for (const auto& [key, text] : store.ListState(kDroppedKeys)) {
    const TableDefinition dropped = TableDefinition::Parse(text);
    if (!store.GetState(KeyOf(kLeftKeys, dropped.id))) add(dropped);
  }
}

void Locations::AdmitOnlyFrom(const TableDefinition& table) {
  admitted_directory_ = DirectoryOf(options_, table) + "/";
}

std::string Locations::Confine(std::string_view location) const {
  std::string path = PathInWarehouse(warehouse_, location);
  for (size_t end = path.size(); end != std::string::npos; end = path.rfind('/', end - 1)) {
    const auto owner = owners_.find(std::string_view(path).substr(0, end));
    if (owner == owners_.end()) continue;
    RefuseLocation(location, fmt::format("is in the directory of the table {}", owner->second));
  }
  return path;
}

void Locations::RequireNoLinks(const std::string& path, std::string_view location) const {
  if (files_.RealPath(warehouse_ + "/" + path) == real_warehouse_ + "/" + path) return;
  RefuseLocation(location, "has a symbolic link in it, and so may be outside the warehouse");
}

std::string Locations::Admit(std::string_view location) const {
  if (!ToPath(location).starts_with(admitted_directory_)) {
    RefuseLocation(location, "is outside the table's directory, which takes a superuser");
  }
  std::string path = Confine(location);
  RequireNoLinks(path, location);
  const std::string whole = warehouse_ + "/" + path;
  if (!files_.Exists(whole)) RefuseLocation(location, "names a file that does not exist");
  files_.SyncFile(whole);
  return path;
}

std::string Locations::AdmitDirectory(std::string_view location) const {
  while (location.ends_with('/')) location.remove_suffix(1);
  std::string path = Confine(location);
  RequireNoLinks(path, location);
  // Those of the first level are the namespaces', present and future.
  if (path.find('/') == std::string::npos) {
    RefuseLocation(location, "must be at least two directories below the warehouse");
  }
  const auto inner = owners_.lower_bound(path + "/");
  if (inner != owners_.end() && inner->first.starts_with(path + "/")) {
    RefuseLocation(location, fmt::format("holds the directory of the table {}", inner->second));
  }
  return path;
}

}  // namespace weir::table
