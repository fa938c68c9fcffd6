#include "iceberg/metadata.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <iterator>

#include "base/error.h"
#include "iceberg/partitioning.h"
#include "schema/schema_json.h"

namespace weir::iceberg {
namespace {

using nlohmann::json;

constexpr const char* kLogicalTypesProperty = "weir.logical-types";

std::string Dump(const json& value) {
  try {
    return value.dump();
  } catch (const json::exception& error) {
    throw Error(ErrorKind::kInvalid, "Iceberg metadata must be UTF-8: {}", error.what());
  }
}

// Appends `,"name":[...]`, calling `append_item` for each of `items`.
void AppendArray(std::string& out, std::string_view name, const auto& items,
                 const auto& append_item) {
  fmt::format_to(std::back_inserter(out), R"(,"{}":[)", name);
  for (const auto& item : items) {
    append_item(item);
    out += ',';
  }
  if (!items.empty()) out.pop_back();
  out += ']';
}

json SpecsJson(const Metadata& metadata) {
  json specs = json::array();
  for (const auto& [id, spec] : metadata.partition_specs.by_id) {
    specs.push_back({{"spec-id", id}, {"fields", Partitioning(spec, *metadata.schema).ToJson()}});
  }
  return specs;
}

json SortOrdersJson(const Metadata& metadata) {
  json orders = json::array({{{"order-id", 0}, {"fields", json::array()}}});
  if (metadata.sort_order.empty()) return orders;
  json fields = json::array();
  for (const FieldId column : metadata.sort_order) {
    fields.push_back({{"source-id", column.value()},
                      {"transform", "identity"},
                      {"direction", "asc"},
                      {"null-order", "nulls-first"}});
  }
  orders.push_back({{"order-id", metadata.sort_order_id}, {"fields", fields}});
  return orders;
}

std::string SnapshotJson(const Snapshot& snapshot) {
  json described = {{"snapshot-id", snapshot.id},
                    {"sequence-number", snapshot.sequence_number},
                    {"timestamp-ms", ToMillis(snapshot.time)},
                    {"manifest-list", snapshot.manifest_list},
                    {"schema-id", snapshot.schema_id},
                    {"summary", snapshot.summary}};
  if (snapshot.parent_id) described["parent-snapshot-id"] = *snapshot.parent_id;
  std::string text = Dump(described);
  text.shrink_to_fit();
  return text;
}

// First those that only tags keep, by their ids, and then those of the main branch.
std::vector<std::shared_ptr<const std::string>> AllSnapshotsJson(const Metadata& metadata) {
  std::map<int64_t, const Snapshot*> apart;
  for (const auto& [name, tag] : metadata.tags) apart[tag.snapshot->id] = tag.snapshot.get();
  for (const auto& snapshot : metadata.snapshots) apart.erase(snapshot->id);
  std::vector<std::shared_ptr<const std::string>> texts;
  texts.reserve(apart.size());
  for (const auto& [id, snapshot] : apart) {
    texts.push_back(std::make_shared<const std::string>(SnapshotJson(*snapshot)));
  }
  texts.insert(texts.end(), metadata.snapshot_json.begin(), metadata.snapshot_json.end());
  return texts;
}

// All but the arrays that grow with the table's history.
json Head(const Metadata& metadata) {
  json head = {{"format-version", 2},
               {"table-uuid", metadata.uuid.ToString()},
               {"location", metadata.location},
               {"last-updated-ms", ToMillis(metadata.last_updated)},
               {"last-sequence-number", 0},
               {"last-column-id", metadata.schema->last_id().value()},
               {"current-schema-id", metadata.schema_id},
               {"default-spec-id", metadata.partition_specs.current_id},
               {"partition-specs", SpecsJson(metadata)},
               {"last-partition-id", LastFieldId(metadata.partition_specs)},
               {"default-sort-order-id", metadata.sort_order.empty() ? 0 : metadata.sort_order_id},
               {"sort-orders", SortOrdersJson(metadata)},
               {"properties", metadata.properties},
               {"current-snapshot-id", -1},
               {"refs", json::object()}};
  for (const auto& [name, tag] : metadata.tags) {
    json& ref = head["refs"][name] = {{"snapshot-id", tag.snapshot->id}, {"type", "tag"}};
    if (tag.expires_at) {
      ref["max-ref-age-ms"] = ToMillis(*tag.expires_at) - ToMillis(tag.snapshot->time);
    }
    head["last-sequence-number"] = tag.snapshot->sequence_number;
  }
  if (!metadata.snapshots.empty()) {
    const Snapshot& current = *metadata.snapshots.back();
    head["last-sequence-number"] = current.sequence_number;
    head["current-snapshot-id"] = current.id;
    head["refs"]["main"] = {{"snapshot-id", current.id}, {"type", "branch"}};
  }
  return head;
}

Snapshot ParseSnapshot(const json& stored) {
  Snapshot snapshot{.id = stored.at("snapshot-id"),
                    .sequence_number = stored.at("sequence-number"),
                    .time = FromMillis(stored.at("timestamp-ms")),
                    .manifest_list = stored.at("manifest-list"),
                    .schema_id = stored.at("schema-id"),
                    .summary = stored.at("summary")};
  if (stored.contains("parent-snapshot-id")) {
    snapshot.parent_id = stored["parent-snapshot-id"].get<int64_t>();
  }
  return snapshot;
}

void ParseSchemas(const json& stored, Metadata& metadata) {
  metadata.schema_id = stored.at("current-schema-id");
  const auto logical_types = metadata.properties.find(kLogicalTypesProperty);
  for (const json& schema : stored.at("schemas")) {
    const int32_t id = schema.at("schema-id");
    if (id == metadata.schema_id) {
      metadata.schema = SchemaFromIcebergJson(
          schema,
          logical_types == metadata.properties.end() ? json::object()
                                                     : json::parse(logical_types->second),
          std::max(FieldId(stored.at("last-column-id").get<int32_t>()), kLastSystemFieldId));
    }
    metadata.schema_json[id] = std::make_shared<const std::string>(
        id == metadata.schema_id ? SchemaJson(*metadata.schema, id) : schema.dump());
  }
  if (!metadata.schema) throw Error(ErrorKind::kCorrupt, "its current schema is missing");
}

void ParseSpecsAndOrder(const json& stored, Metadata& metadata) {
  PartitionSpecs& specs = metadata.partition_specs;
  for (const json& spec : stored.at("partition-specs")) {
    specs.by_id[spec.at("spec-id")] = Partitioning::SpecFromJson(spec.at("fields"));
  }
  specs.current_id = stored.at("default-spec-id");
  if (!specs.by_id.contains(specs.current_id)) {
    throw Error(ErrorKind::kCorrupt, "its current partition spec is missing");
  }
  metadata.sort_order_id = stored.at("default-sort-order-id");
  for (const json& order : stored.at("sort-orders")) {
    if (order.at("order-id") != metadata.sort_order_id) continue;
    for (const json& field : order.at("fields")) {
      metadata.sort_order.emplace_back(field.at("source-id").get<int32_t>());
    }
  }
}

// The snapshot log lists those of the main branch.
void ParseSnapshotsAndTags(const json& stored, Metadata& metadata) {
  std::set<int64_t> on_main;
  for (const json& entry : stored.at("snapshot-log")) {
    on_main.insert(entry.at("snapshot-id").get<int64_t>());
  }
  std::map<int64_t, std::shared_ptr<const Snapshot>> all;
  for (const json& item : stored.at("snapshots")) {
    const Snapshot snapshot = ParseSnapshot(item);
    if (!on_main.contains(snapshot.id)) {
      all[snapshot.id] = std::make_shared<const Snapshot>(snapshot);
      continue;
    }
    if (!metadata.snapshots.empty() && snapshot.parent_id != metadata.snapshots.back()->id) {
      throw Error(ErrorKind::kCorrupt, "snapshot {} does not follow the one before it",
                  snapshot.id);
    }
    metadata.AddSnapshot(snapshot);
    all[snapshot.id] = metadata.snapshots.back();
  }
  for (const auto& [name, ref] : stored.at("refs").items()) {
    const auto snapshot = all.find(ref.at("snapshot-id"));
    if (ref.at("type") != "tag" || snapshot == all.end()) continue;
    Tag& tag = metadata.tags[name] = {snapshot->second};
    if (!ref.contains("max-ref-age-ms")) continue;
    tag.expires_at =
        tag.snapshot->time + std::chrono::milliseconds(ref["max-ref-age-ms"].get<int64_t>());
  }
}

Metadata ParseKnownParts(const json& stored) {
  Metadata metadata{.uuid = Uuid::Parse(stored.at("table-uuid").get<std::string>()),
                    .location = stored.at("location"),
                    .last_updated = FromMillis(stored.at("last-updated-ms")),
                    .properties = stored.at("properties")};
  ParseSchemas(stored, metadata);
  ParseSpecsAndOrder(stored, metadata);
  ParseSnapshotsAndTags(stored, metadata);
  for (const json& entry : stored.at("metadata-log")) {
    metadata.log.push_back({FromMillis(entry.at("timestamp-ms")), entry.at("metadata-file")});
  }
  return metadata;
}

void RequireNothingLost(const json& stored, const json& rewritten) {
  for (const auto& [key, value] : stored.items()) {
    const bool kept = rewritten.contains(key) ? rewritten[key] == value : value.empty();
    if (kept) continue;
    throw Error(ErrorKind::kCorrupt,
                "its \"{}\" is not as Weir writes it; another engine may have changed the table",
                key);
  }
}

}  // namespace

std::string SchemaJson(const Schema& schema, int32_t schema_id) {
  json described = ToIcebergJson(schema);
  described["schema-id"] = schema_id;
  return Dump(described);
}

void Metadata::SetSchema(const SchemaPtr& next) {
  if (next == schema) return;
  if (!schema || *next != *schema) {
    if (schema) schema_id = schema_json.rbegin()->first + 1;
    schema_json[schema_id] = std::make_shared<const std::string>(SchemaJson(*next, schema_id));
    const json logical_types = LogicalTypesToJson(*next);
    properties.erase(kLogicalTypesProperty);
    if (!logical_types.empty()) properties[kLogicalTypesProperty] = Dump(logical_types);
  }
  schema = next;
}

int32_t Metadata::AddEarlierSchema(const Schema& earlier) {
  for (const auto& [id, text] : schema_json) {
    if (*text == SchemaJson(earlier, id)) return id;
  }
  const int32_t id = schema_json.rbegin()->first + 1;
  schema_json[id] = std::make_shared<const std::string>(SchemaJson(earlier, id));
  return id;
}

SchemaPtr Metadata::SchemaOf(const Snapshot& snapshot) const {
  if (snapshot.schema_id == schema_id) return schema;
  return SchemaFromIcebergJson(json::parse(*schema_json.at(snapshot.schema_id)),
                               LogicalTypesToJson(*schema), schema->last_id());
}

void Metadata::SetSortOrder(const std::vector<FieldId>& next) {
  if (next != sort_order && !next.empty()) ++sort_order_id;
  sort_order = next;
}

void Metadata::AddSnapshot(Snapshot snapshot) {
  snapshot_json.push_back(std::make_shared<const std::string>(SnapshotJson(snapshot)));
  snapshots.push_back(std::make_shared<const Snapshot>(std::move(snapshot)));
}

void Metadata::DropOldestSnapshots(size_t count) {
  const auto dropped = static_cast<ptrdiff_t>(count);
  snapshots.erase(snapshots.begin(), snapshots.begin() + dropped);
  snapshot_json.erase(snapshot_json.begin(), snapshot_json.begin() + dropped);

  std::set<int32_t> used = {schema_id};
  for (const auto& snapshot : snapshots) used.insert(snapshot->schema_id);
  for (const auto& [name, tag] : tags) used.insert(tag.snapshot->schema_id);
  std::erase_if(schema_json, [&](const auto& entry) { return !used.contains(entry.first); });
}

std::string Metadata::ToJson() const {
  std::string out = Dump(Head(*this));
  out.pop_back();
  const auto to_out = std::back_inserter(out);
  AppendArray(out, "schemas", schema_json, [&](const auto& entry) { out += *entry.second; });
  AppendArray(out, "snapshots", AllSnapshotsJson(*this), [&](const auto& text) { out += *text; });
  AppendArray(out, "snapshot-log", snapshots, [&](const auto& snapshot) {
    fmt::format_to(to_out, R"({{"snapshot-id":{},"timestamp-ms":{}}})", snapshot->id,
                   ToMillis(snapshot->time));
  });
  AppendArray(out, "metadata-log", log, [&](const LogEntry& entry) {
    fmt::format_to(to_out, R"({{"metadata-file":{},"timestamp-ms":{}}})", Dump(entry.location),
                   ToMillis(entry.time));
  });
  out += '}';
  out.shrink_to_fit();
  return out;
}

Metadata Metadata::Parse(std::string_view text) {
  try {
    const json stored = json::parse(text);
    Metadata metadata = ParseKnownParts(stored);
    const std::string rewritten = metadata.ToJson();
    if (rewritten != text) RequireNothingLost(stored, json::parse(rewritten));
    return metadata;
  } catch (const json::exception& error) {
    throw Error(ErrorKind::kCorrupt, "{}", error.what());
  }
}

}  // namespace weir::iceberg
