#include "iceberg/table_metadata.h"

#include <algorithm>
#include <iterator>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "iceberg/json_members.h"
#include "iceberg/schema_index.h"

namespace weir::iceberg {
namespace {

using nlohmann::json;

constexpr std::string_view kKnownMembers[] = {"current-schema-id",
                                              "current-snapshot-id",
                                              "default-sort-order-id",
                                              "default-spec-id",
                                              "encryption-keys",
                                              "format-version",
                                              "last-column-id",
                                              "last-partition-id",
                                              "last-sequence-number",
                                              "last-updated-ms",
                                              "location",
                                              "metadata-log",
                                              "next-row-id",
                                              "partition-spec",
                                              "partition-specs",
                                              "partition-statistics",
                                              "properties",
                                              "refs",
                                              "schema",
                                              "schemas",
                                              "snapshot-log",
                                              "snapshots",
                                              "sort-orders",
                                              "statistics",
                                              "table-uuid"};

JsonPtr ShareJson(json value) { return std::make_shared<const json>(std::move(value)); }

void RequireListed(const std::map<int32_t, JsonPtr>& items, int32_t id, const char* name) {
  if (!items.contains(id)) throw Error(ErrorKind::kInvalid, "its {} {} is not listed", name, id);
}

// Format 1 may have one schema and one spec in place of lists, and leave out their ids.
void ReadSchemas(const json& stored, TableMetadata& metadata) {
  for (const json& schema : ArrayAt(stored, "schemas")) {
    metadata.schemas[IntAt(schema, "schema-id")] = ShareJson(schema);
  }
  if (metadata.schemas.empty()) {
    json schema = ObjectAt(stored, "schema");
    metadata.current_schema_id = OptionalIntAt(schema, "schema-id").value_or(0);
    schema["schema-id"] = metadata.current_schema_id;
    metadata.schemas[metadata.current_schema_id] = ShareJson(std::move(schema));
  } else {
    metadata.current_schema_id = IntAt(stored, "current-schema-id");
  }
  RequireListed(metadata.schemas, metadata.current_schema_id, "current schema");
  metadata.last_column_id = IntAt(stored, "last-column-id");
  [[maybe_unused]] const SchemaIndex checked(metadata.current_schema(), kMaxFormatVersion);
}

void ReadSpecs(const json& stored, TableMetadata& metadata) {
  json::array_t specs = ArrayAt(stored, "partition-specs");
  if (specs.empty())
    specs.push_back({{"spec-id", 0}, {"fields", ArrayAt(stored, "partition-spec")}});
  metadata.last_partition_id = OptionalIntAt(stored, "last-partition-id").value_or(999);
  for (json& spec : specs) {
    const int32_t id = IntAt(spec, "spec-id");
    spec["fields"] = ArrayAt(spec, "fields");
    for (int32_t by_place = 1000; json& field : spec["fields"]) {
      TextAt(field, "transform");
      const int32_t field_id = OptionalIntAt(field, "field-id").value_or(by_place++);
      field["field-id"] = field_id;
      metadata.last_partition_id = std::max(metadata.last_partition_id, field_id);
    }
    metadata.partition_specs[id] = ShareJson(std::move(spec));
  }
  metadata.default_spec_id = OptionalIntAt(stored, "default-spec-id").value_or(0);
  RequireListed(metadata.partition_specs, metadata.default_spec_id, "default partition spec");
}

void ReadSortOrders(const json& stored, TableMetadata& metadata) {
  for (const json& order : ArrayAt(stored, "sort-orders")) {
    metadata.sort_orders[IntAt(order, "order-id")] = ShareJson(order);
  }
  if (metadata.sort_orders.empty()) {
    metadata.sort_orders[0] = ShareJson({{"order-id", 0}, {"fields", json::array()}});
  }
  metadata.default_sort_order_id = OptionalIntAt(stored, "default-sort-order-id").value_or(0);
  RequireListed(metadata.sort_orders, metadata.default_sort_order_id, "default sort order");
}

void ReadSnapshots(const json& stored, TableMetadata& metadata) {
  for (const json& snapshot : ArrayAt(stored, "snapshots")) {
    metadata.snapshots.push_back(std::make_shared<const TableMetadata::StoredSnapshot>(
        TableMetadata::StoredSnapshot::Parse(snapshot)));
  }
  if (FindMember(stored, "refs") != nullptr) {
    for (const auto& [name, ref] : ObjectAt(stored, "refs").items()) {
      metadata.refs[name] = TableMetadata::Ref::Parse(ref);
    }
  }
  if (const int64_t id = OptionalLongAt(stored, "current-snapshot-id").value_or(-1); id != -1) {
    if (metadata.refs.try_emplace(kMainBranch, TableMetadata::Ref{id}).first->second.snapshot_id !=
        id) {
      throw Error(ErrorKind::kInvalid, "its current snapshot is not that of its main branch");
    }
  }
  std::set<int64_t> ids;
  for (const auto& snapshot : metadata.snapshots) ids.insert(snapshot->id);
  for (const auto& [name, ref] : metadata.refs) {
    if (ids.contains(ref.snapshot_id)) continue;
    throw Error(ErrorKind::kInvalid, "the snapshot {} of {} is not listed", ref.snapshot_id, name);
  }
}

void ReadLogsAndFiles(const json& stored, TableMetadata& metadata) {
  for (const json& entry : ArrayAt(stored, "snapshot-log")) {
    metadata.snapshot_log.push_back(
        {MillisAt(entry, "timestamp-ms"), LongAt(entry, "snapshot-id")});
  }
  for (const json& entry : ArrayAt(stored, "metadata-log")) {
    metadata.metadata_log.push_back(
        {MillisAt(entry, "timestamp-ms"), TextAt(entry, "metadata-file")});
  }
  for (const auto& [name, files] : {std::pair{"statistics", &metadata.statistics},
                                    {"partition-statistics", &metadata.partition_statistics}}) {
    for (const json& file : ArrayAt(stored, name)) {
      TextAt(file, "statistics-path");
      (*files)[LongAt(file, "snapshot-id")] = ShareJson(file);
    }
  }
  for (const json& key : ArrayAt(stored, "encryption-keys")) {
    metadata.encryption_keys[TextAt(key, "key-id")] = ShareJson(key);
  }
}

// All but the arrays of shared JSON.
json OwnMembers(const TableMetadata& metadata) {
  json own = {{"format-version", metadata.format_version},
              {"table-uuid", metadata.uuid.ToString()},
              {"location", metadata.location},
              {"last-updated-ms", ToMillis(metadata.last_updated)},
              {"last-column-id", metadata.last_column_id},
              {"last-partition-id", metadata.last_partition_id},
              {"current-schema-id", metadata.current_schema_id},
              {"default-spec-id", metadata.default_spec_id},
              {"default-sort-order-id", metadata.default_sort_order_id},
              {"properties", metadata.properties},
              {"current-snapshot-id", metadata.format_version < 3 ? json(-1) : json()},
              {"refs", json::object()},
              {"snapshot-log", json::array()},
              {"metadata-log", json::array()}};
  if (metadata.format_version == 1) {
    own["schema"] = metadata.current_schema();
    own["partition-spec"] = metadata.partition_specs.at(metadata.default_spec_id)->at("fields");
  } else {
    own["last-sequence-number"] = metadata.last_sequence_number;
  }
  if (metadata.format_version >= 3) own["next-row-id"] = metadata.next_row_id;
  for (const auto& [name, ref] : metadata.refs) {
    own["refs"][name] = ref.ToJson();
    if (name == kMainBranch) own["current-snapshot-id"] = ref.snapshot_id;
  }
  for (const auto& [time, id] : metadata.snapshot_log) {
    own["snapshot-log"].push_back({{"timestamp-ms", ToMillis(time)}, {"snapshot-id", id}});
  }
  for (const auto& [time, file] : metadata.metadata_log) {
    own["metadata-log"].push_back({{"timestamp-ms", ToMillis(time)}, {"metadata-file", file}});
  }
  for (const auto& [name, value] : metadata.unknown_members) own[name] = *value;
  return own;
}

}  // namespace

TableMetadata::StoredSnapshot TableMetadata::StoredSnapshot::Parse(
    const nlohmann::json& described) {
  StoredSnapshot snapshot;
  snapshot.id = LongAt(described, "snapshot-id");
  snapshot.parent_id = OptionalLongAt(described, "parent-snapshot-id");
  snapshot.sequence_number = OptionalLongAt(described, "sequence-number").value_or(0);
  snapshot.time = MillisAt(described, "timestamp-ms");
  if (FindMember(described, "manifests") == nullptr || FindMember(described, "manifest-list")) {
    snapshot.manifest_list = TextAt(described, "manifest-list");
  }
  snapshot.schema_id = OptionalIntAt(described, "schema-id").value_or(-1);
  snapshot.summary = PropertiesAt(described, "summary");
  snapshot.json = ShareJson(described);
  return snapshot;
}

TableMetadata::Ref TableMetadata::Ref::Parse(const json& described) {
  const std::string& type = TextAt(described, "type");
  if (type != "branch" && type != "tag") {
    throw Error(ErrorKind::kInvalid, "a reference is a \"branch\" or a \"tag\", not \"{}\"", type);
  }
  const auto limit = [&](const char* name) {
    const std::optional<int64_t> value = OptionalLongAt(described, name);
    if (value && *value <= 0) throw Error(ErrorKind::kInvalid, "\"{}\" must be positive", name);
    return value;
  };
  const Ref ref{LongAt(described, "snapshot-id"), type == "branch", limit("max-ref-age-ms"),
                limit("max-snapshot-age-ms"), limit("min-snapshots-to-keep")};
  if (!ref.is_branch && (ref.max_snapshot_age_ms || ref.min_snapshots_to_keep)) {
    throw Error(ErrorKind::kInvalid, "only a branch has limits on its snapshots");
  }
  return ref;
}

json TableMetadata::Ref::ToJson() const {
  json described = {{"snapshot-id", snapshot_id}, {"type", is_branch ? "branch" : "tag"}};
  if (max_ref_age_ms) described["max-ref-age-ms"] = *max_ref_age_ms;
  if (max_snapshot_age_ms) described["max-snapshot-age-ms"] = *max_snapshot_age_ms;
  if (min_snapshots_to_keep) described["min-snapshots-to-keep"] = *min_snapshots_to_keep;
  return described;
}

const TableMetadata::StoredSnapshot* TableMetadata::FindSnapshot(int64_t id) const {
  for (const auto& snapshot : std::views::reverse(snapshots)) {
    if (snapshot->id == id) return snapshot.get();
  }
  return nullptr;
}

const TableMetadata::StoredSnapshot* TableMetadata::current_snapshot() const {
  const auto main = refs.find(kMainBranch);
  return main == refs.end() ? nullptr : FindSnapshot(main->second.snapshot_id);
}

std::string TableMetadata::ToJson() const {
  std::string out = OwnMembers(*this).dump();
  out.pop_back();
  const auto append = [&](const char* name, auto&& items) {
    fmt::format_to(std::back_inserter(out), R"(,"{}":[)", name);
    for (const JsonPtr& item : items) out += item->dump() + ',';
    if (out.back() == ',') out.pop_back();
    out += ']';
  };
  append("schemas", std::views::values(schemas));
  append("partition-specs", std::views::values(partition_specs));
  append("sort-orders", std::views::values(sort_orders));
  append("snapshots", std::views::transform(snapshots, [](const auto& one) { return one->json; }));
  append("statistics", std::views::values(statistics));
  append("partition-statistics", std::views::values(partition_statistics));
  if (!encryption_keys.empty()) append("encryption-keys", std::views::values(encryption_keys));
  out += '}';
  if (out.size() > kMaxMetadataBytes) {
    throw Error(ErrorKind::kOverLimit, "a table's metadata may take at most {}; expire snapshots",
                FormatBytes(kMaxMetadataBytes));
  }
  return out;
}

TableMetadata TableMetadata::Parse(std::string_view text) {
  const json stored = ParseJsonObject(text);
  TableMetadata metadata{.format_version = IntAt(stored, "format-version")};
  if (metadata.format_version < 1 || metadata.format_version > kMaxFormatVersion) {
    throw Error(ErrorKind::kInvalid, "it is in format {}, and Weir reads 1 to {}",
                metadata.format_version, kMaxFormatVersion);
  }
  metadata.uuid = Uuid::Parse(TextAt(stored, "table-uuid"));
  metadata.location = TextAt(stored, "location");
  metadata.last_updated = MillisAt(stored, "last-updated-ms");
  metadata.properties = PropertiesAt(stored, "properties");
  metadata.last_sequence_number = OptionalLongAt(stored, "last-sequence-number").value_or(0);
  metadata.next_row_id = OptionalLongAt(stored, "next-row-id").value_or(0);
  ReadSchemas(stored, metadata);
  ReadSpecs(stored, metadata);
  ReadSortOrders(stored, metadata);
  ReadSnapshots(stored, metadata);
  ReadLogsAndFiles(stored, metadata);
  for (const auto& [name, value] : stored.items()) {
    if (std::ranges::count(kKnownMembers, name) == 0)
      metadata.unknown_members[name] = ShareJson(value);
  }
  return metadata;
}

std::string NextMetadataLocation(const std::string& table_location, std::string_view previous) {
  const std::string_view name = previous.substr(previous.rfind('/') + 1);
  const int64_t last = ParseInteger(name.substr(0, name.find('-'))).value_or(-1);
  return fmt::format("{}/metadata/{:05}-{}.metadata.json", table_location,
                     last < INT32_MAX ? last + 1 : 0, Uuid::Random().ToString());
}

}  // namespace weir::iceberg
