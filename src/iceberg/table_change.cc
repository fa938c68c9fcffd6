#include "iceberg/table_change.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "iceberg/json_members.h"
#include "iceberg/schema_index.h"

namespace weir::iceberg {
namespace {

using nlohmann::json;

// Engines and their tests know the words that follow "Requirement failed".
template <typename... Args>
[[noreturn]] void FailRequirement(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(ErrorKind::kConflict, "Requirement failed: {}",
              fmt::format(format, std::forward<Args>(args)...));
}

struct IdRequirement {
  std::string_view type;
  const char* member;
  int32_t TableMetadata::* actual;
  const char* what;
};

constexpr IdRequirement kIdRequirements[] = {
    {"assert-current-schema-id", "current-schema-id", &TableMetadata::current_schema_id,
     "current schema"},
    {"assert-last-assigned-field-id", "last-assigned-field-id", &TableMetadata::last_column_id,
     "last assigned field id"},
    {"assert-default-spec-id", "default-spec-id", &TableMetadata::default_spec_id,
     "default partition spec"},
    {"assert-last-assigned-partition-id", "last-assigned-partition-id",
     &TableMetadata::last_partition_id, "last assigned partition id"},
    {"assert-default-sort-order-id", "default-sort-order-id", &TableMetadata::default_sort_order_id,
     "default sort order"}};

void CheckRef(const json& requirement, const TableMetadata& base) {
  const std::string& name = TextAt(requirement, "ref");
  const std::optional<int64_t> expected = OptionalLongAt(requirement, "snapshot-id");
  const auto found = base.refs.find(name);
  if (found == base.refs.end()) {
    if (expected) FailRequirement("branch or tag {} is missing, expected {}", name, *expected);
    return;
  }
  const TableMetadata::Ref& ref = found->second;
  const char* kind = ref.is_branch ? "branch" : "tag";
  if (!expected) FailRequirement("{} {} was created concurrently", kind, name);
  if (*expected != ref.snapshot_id) {
    FailRequirement("{} {} has changed: expected id {} != {}", kind, name, *expected,
                    ref.snapshot_id);
  }
}

void CheckRequirement(const json& requirement, const TableMetadata* base) {
  const std::string& type = TextAt(requirement, "type");
  if (type == "assert-create") {
    if (base != nullptr) FailRequirement("table already exists");
    return;
  }
  if (base == nullptr) {
    throw Error(ErrorKind::kInvalid, "a commit that creates a table cannot also require {}", type);
  }
  if (type == "assert-ref-snapshot-id") return CheckRef(requirement, *base);
  if (type == "assert-table-uuid") {
    const Uuid expected = Uuid::Parse(TextAt(requirement, "uuid"));
    if (expected == base->uuid) return;
    FailRequirement("UUID does not match: expected {} != {}", expected.ToString(),
                    base->uuid.ToString());
  }
  const auto* known = std::ranges::find(kIdRequirements, type, &IdRequirement::type);
  if (known == std::end(kIdRequirements)) {
    throw Error(ErrorKind::kInvalid, "there is no requirement \"{}\"", type);
  }
  const int32_t expected = IntAt(requirement, known->member);
  if (const int32_t actual = base->*known->actual; actual != expected) {
    FailRequirement("{} changed: expected id {} != {}", known->what, expected, actual);
  }
}

// The fields of a partition spec or sort order, with their sources under the `fresh` ids.
json FieldsWithFreshSources(const json& request, const char* name,
                            const std::map<int32_t, int32_t>& fresh) {
  if (FindMember(request, name) == nullptr) return json::array();
  json fields = json::array();
  for (json field : ArrayAt(ObjectAt(request, name), "fields")) {
    const int32_t source = IntAt(field, "source-id");
    if (!fresh.contains(source)) {
      throw Error(ErrorKind::kInvalid, "the source {} in \"{}\" is not in the schema", source,
                  name);
    }
    field["source-id"] = fresh.at(source);
    field.erase("field-id");
    fields.push_back(std::move(field));
  }
  return fields;
}

// That property only asks for a format. It is not stored.
int TakeFormatVersion(Properties& properties) {
  const auto asked = properties.extract("format-version");
  const std::optional<int64_t> version = asked ? ParseInteger(asked.mapped()) : 2;
  if (version >= 1 && version <= kMaxFormatVersion) return static_cast<int>(*version);
  throw Error(ErrorKind::kInvalid, "format-version must be 1 to {}, not \"{}\"", kMaxFormatVersion,
              asked.mapped());
}

}  // namespace

bool TableChange::Creates() const {
  return std::ranges::any_of(requirements, [](const json& requirement) {
    return TextAt(requirement, "type") == "assert-create";
  });
}

std::vector<TableMetadata::StoredSnapshot> TableChange::AddedSnapshots() const {
  std::vector<TableMetadata::StoredSnapshot> added;
  for (const json& update : updates) {
    if (TextAt(update, "action") != "add-snapshot") continue;
    added.push_back(TableMetadata::StoredSnapshot::Parse(ObjectAt(update, "snapshot")));
  }
  return added;
}

void TableChange::AppendToMain(const TableMetadata& base, const Snapshot& snapshot,
                               int64_t added_rows) {
  const json parent = snapshot.parent_id ? json(*snapshot.parent_id) : json();
  requirements.push_back(
      {{"type", "assert-ref-snapshot-id"}, {"ref", kMainBranch}, {"snapshot-id", parent}});

  json described = {{"snapshot-id", snapshot.id},
                    {"timestamp-ms", ToMillis(snapshot.time)},
                    {"manifest-list", snapshot.manifest_list},
                    {"schema-id", snapshot.schema_id},
                    {"summary", snapshot.summary}};
  if (snapshot.parent_id) described["parent-snapshot-id"] = parent;
  if (base.format_version >= 2) described["sequence-number"] = snapshot.sequence_number;
  if (base.format_version >= 3) {
    described["first-row-id"] = base.next_row_id;
    described["added-rows"] = added_rows;
  }
  updates.push_back({{"action", "add-snapshot"}, {"snapshot", std::move(described)}});

  const auto main = base.refs.find(kMainBranch);
  TableMetadata::Ref moved = main == base.refs.end() ? TableMetadata::Ref{} : main->second;
  moved.snapshot_id = snapshot.id;
  updates.push_back(moved.ToJson());
  updates.back().update({{"action", "set-snapshot-ref"}, {"ref-name", kMainBranch}});
}

void TableChange::RemoveSnapshots(const std::vector<int64_t>& ids) {
  updates.push_back({{"action", "remove-snapshots"}, {"snapshot-ids", ids}});
}

void CheckRequirements(const TableChange& change, const TableMetadata* base) {
  if (base == nullptr && !change.Creates()) {
    throw Error(ErrorKind::kNotFound, "the table does not exist");
  }
  for (const json& requirement : change.requirements) CheckRequirement(requirement, base);
}

TableChange CreationOf(const json& request, const Uuid& uuid, const std::string& location) {
  Properties properties = PropertiesAt(request, "properties");
  const int format_version = TakeFormatVersion(properties);

  // Engines otherwise write gzip, which was the default for older tables.
  properties.try_emplace("write.parquet.compression-codec", "zstd");

  json schema = ObjectAt(request, "schema");
  [[maybe_unused]] const SchemaIndex checked(schema, format_version);
  const std::map<int32_t, int32_t> fresh = AssignFreshIds(schema);
  const json spec = {{"fields", FieldsWithFreshSources(request, "partition-spec", fresh)}};
  const json order = {{"fields", FieldsWithFreshSources(request, "write-order", fresh)}};

  TableChange change;
  change.requirements.push_back({{"type", "assert-create"}});
  change.updates = {{{"action", "assign-uuid"}, {"uuid", uuid.ToString()}},
                    {{"action", "upgrade-format-version"}, {"format-version", format_version}},
                    {{"action", "add-schema"}, {"schema", std::move(schema)}},
                    {{"action", "set-current-schema"}, {"schema-id", -1}},
                    {{"action", "add-spec"}, {"spec", spec}},
                    {{"action", "set-default-spec"}, {"spec-id", -1}},
                    {{"action", "add-sort-order"}, {"sort-order", order}},
                    {{"action", "set-default-sort-order"}, {"sort-order-id", -1}},
                    {{"action", "set-location"}, {"location", location}},
                    {{"action", "set-properties"}, {"updates", properties}}};
  return change;
}

}  // namespace weir::iceberg
