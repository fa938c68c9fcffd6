// Apply() of iceberg/table_change.h: each update of the specification, as its Java library has it.
#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "iceberg/json_members.h"
#include "iceberg/schema_index.h"
#include "iceberg/table_change.h"

namespace weir::iceberg {
namespace {

using nlohmann::json;
using ById = std::map<int32_t, JsonPtr>;

// Stands for the schema, spec or order that the same commit added last.
constexpr int32_t kLastAdded = -1;

constexpr int64_t kDefaultLoggedFiles = 100;

// Gives the id of an item that is the `same` as this one, or else adds it under the next id.
int32_t ReuseOrAdd(ById& items, json item, const char* id_member, int32_t first_id,
                   const std::function<bool(const json&, const json&)>& same) {
  for (const auto& [id, held] : items) {
    if (same(*held, item)) return id;
  }
  const int32_t id = items.empty() ? first_id : std::max(first_id, items.rbegin()->first + 1);
  item[id_member] = id;
  items[id] = std::make_shared<const json>(std::move(item));
  return id;
}

int32_t ChooseId(const ById& items, int32_t id, std::optional<int32_t> last_added,
                 const char* what) {
  if (id == kLastAdded && !last_added) {
    throw Error(ErrorKind::kInvalid, "this commit has added no {}", what);
  }
  if (id == kLastAdded) id = *last_added;
  if (!items.contains(id)) throw Error(ErrorKind::kInvalid, "the table has no {} {}", what, id);
  return id;
}

void RemoveIds(ById& items, const std::vector<int64_t>& ids, int32_t in_use, const char* what) {
  for (const int64_t id : ids) {
    if (id == in_use) throw Error(ErrorKind::kInvalid, "the {} cannot be removed", what);
    if (std::in_range<int32_t>(id)) items.erase(static_cast<int32_t>(id));
  }
}

bool SameFields(const json& a, const json& b) {
  return ArrayAt(a, "fields") == ArrayAt(b, "fields");
}

// Field ids do not count.
bool SameSpec(const json& a, const json& b) {
  return std::ranges::equal(a["fields"], b["fields"], [](const json& x, const json& y) {
    return x.value("source-id", json()) == y["source-id"] && x["transform"] == y["transform"] &&
           x.value("name", json()) == y["name"];
  });
}

class Updater {
 public:
  Updater(TableMetadata& next, bool creating, Timestamp now)
      : next_(next), creating_(creating), now_(now) {
    for (const auto& snapshot : next.snapshots) snapshots_[snapshot->id] = snapshot.get();
  }

  void Apply(const json& update) {
    static const std::map<std::string_view, void (Updater::*)(const json&)> kActions = {
        {"assign-uuid", &Updater::AssignUuid},
        {"upgrade-format-version", &Updater::UpgradeFormat},
        {"add-schema", &Updater::AddSchema},
        {"set-current-schema", &Updater::SetSchema},
        {"remove-schemas", &Updater::RemoveSchemas},
        {"add-spec", &Updater::AddSpec},
        {"set-default-spec", &Updater::SetSpec},
        {"remove-partition-specs", &Updater::RemoveSpecs},
        {"add-sort-order", &Updater::AddOrder},
        {"set-default-sort-order", &Updater::SetOrder},
        {"add-snapshot", &Updater::AddSnapshot},
        {"remove-snapshots", &Updater::RemoveSnapshots},
        {"set-snapshot-ref", &Updater::SetRef},
        {"remove-snapshot-ref", &Updater::RemoveRef},
        {"set-location", &Updater::SetLocation},
        {"set-properties", &Updater::SetProperties},
        {"remove-properties", &Updater::RemoveProperties},
        {"set-statistics", &Updater::SetStatistics},
        {"remove-statistics", &Updater::RemoveStatistics},
        {"set-partition-statistics", &Updater::SetPartitionStatistics},
        {"remove-partition-statistics", &Updater::RemovePartitionStatistics},
        {"add-encryption-key", &Updater::AddKey},
        {"remove-encryption-key", &Updater::RemoveKey}};
    const std::string& action = TextAt(update, "action");
    const auto found = kActions.find(action);
    if (found == kActions.end()) {
      throw Error(ErrorKind::kInvalid, "there is no update \"{}\" of a table", action);
    }
    try {
      (this->*found->second)(update);
    } catch (const Error& error) {
      throw Error(error.kind(), "{}: {}", action, error.what());
    }
  }

  void Finish() {
    if (next_.current_schema_id < 0 || next_.default_spec_id < 0 ||
        next_.default_sort_order_id < 0 || next_.location.empty() || next_.uuid == Uuid{}) {
      throw Error(
          ErrorKind::kInvalid,
          "a new table needs a UUID, a location, a schema, a partition spec and a sort order");
    }
    if (layout_changed_) CheckLayout();
    if (removed_snapshots_) ForgetRemovedSnapshots();

    // Snapshots that the main branch only passed through within this commit were never current.
    const TableMetadata::StoredSnapshot* current = next_.current_snapshot();
    std::erase_if(next_.snapshot_log, [&](const auto& entry) {
      return added_snapshots_.contains(entry.snapshot_id) &&
             (current == nullptr || current->id != entry.snapshot_id);
    });
  }

 private:
  void AssignUuid(const json& update) {
    const Uuid uuid = Uuid::Parse(TextAt(update, "uuid"));
    if (!creating_ && uuid != next_.uuid) {
      throw Error(ErrorKind::kInvalid, "a table keeps its UUID");
    }
    next_.uuid = uuid;
  }

  void UpgradeFormat(const json& update) {
    const int32_t version = IntAt(update, "format-version");
    const int lowest = creating_ && next_.schemas.empty() ? 1 : next_.format_version;
    if (version < lowest || version > kMaxFormatVersion) {
      throw Error(ErrorKind::kInvalid, "the format may be {} to {}, not {}", lowest,
                  kMaxFormatVersion, version);
    }
    next_.format_version = version;
  }

  void AddSchema(const json& update) {
    const json& schema = ObjectAt(update, "schema");
    next_.last_column_id =
        std::max({next_.last_column_id, SchemaIndex(schema, next_.format_version).highest_id(),
                  OptionalIntAt(update, "last-column-id").value_or(0)});
    added_schema_ = ReuseOrAdd(next_.schemas, schema, "schema-id", 0, SameSchema);
  }

  void SetSchema(const json& update) {
    next_.current_schema_id =
        ChooseId(next_.schemas, IntAt(update, "schema-id"), added_schema_, "schema");
    layout_changed_ = true;
  }

  void RemoveSchemas(const json& update) {
    RemoveIds(next_.schemas, LongsAt(update, "schema-ids"), next_.current_schema_id,
              "current schema");
  }

  void AddSpec(const json& update) {
    json fields = TransformedFields(ObjectAt(update, "spec"));
    int32_t last_id = next_.last_partition_id;
    std::set<std::string> names;
    std::set<int32_t> ids;
    for (json& field : fields) {
      const int32_t id = OptionalIntAt(field, "field-id").value_or(last_id + 1);
      field["field-id"] = id;
      last_id = std::max(last_id, IntAt(field, "field-id"));
      if (!names.insert(TextAt(field, "name")).second || !ids.insert(id).second) {
        throw Error(ErrorKind::kInvalid, "the name or id of {} is taken", TextAt(field, "name"));
      }
    }
    const size_t before = next_.partition_specs.size();
    added_spec_ = ReuseOrAdd(next_.partition_specs, {{"fields", fields}}, "spec-id", 0, SameSpec);
    if (next_.partition_specs.size() > before) next_.last_partition_id = last_id;
  }

  void SetSpec(const json& update) {
    next_.default_spec_id =
        ChooseId(next_.partition_specs, IntAt(update, "spec-id"), added_spec_, "partition spec");
    layout_changed_ = true;
  }

  void RemoveSpecs(const json& update) {
    RemoveIds(next_.partition_specs, LongsAt(update, "spec-ids"), next_.default_spec_id,
              "default partition spec");
  }

  void AddOrder(const json& update) {
    const json fields = TransformedFields(ObjectAt(update, "sort-order"));
    for (const json& field : fields) {
      const std::string& direction = TextAt(field, "direction");
      const std::string& nulls = TextAt(field, "null-order");
      if ((direction != "asc" && direction != "desc") ||
          (nulls != "nulls-first" && nulls != "nulls-last")) {
        throw Error(ErrorKind::kInvalid, "\"{}\" with \"{}\" is no order", direction, nulls);
      }
    }

    // The id 0 is kept for no order at all.
    if (fields.empty()) {
      next_.sort_orders.try_emplace(
          0, std::make_shared<const json>(json{{"order-id", 0}, {"fields", fields}}));
    }
    added_order_ = ReuseOrAdd(next_.sort_orders, {{"fields", fields}}, "order-id", 1, SameFields);
  }

  void SetOrder(const json& update) {
    next_.default_sort_order_id =
        ChooseId(next_.sort_orders, IntAt(update, "sort-order-id"), added_order_, "sort order");
    layout_changed_ = true;
  }

  void AddSnapshot(const json& update) {
    auto snapshot = std::make_shared<const TableMetadata::StoredSnapshot>(
        TableMetadata::StoredSnapshot::Parse(ObjectAt(update, "snapshot")));
    if (snapshot->id == -1 || !snapshots_.emplace(snapshot->id, snapshot.get()).second) {
      throw Error(ErrorKind::kInvalid, "the snapshot id {} is taken", snapshot->id);
    }

    // One with no parent replaces the table, so no earlier delete can apply to its files.
    if (next_.format_version >= 2 && snapshot->parent_id &&
        snapshot->sequence_number <= next_.last_sequence_number) {
      throw Error(ErrorKind::kConflict, "the sequence number {} is taken: the last is {}",
                  snapshot->sequence_number, next_.last_sequence_number);
    }
    if (next_.format_version >= 2) {
      next_.last_sequence_number = std::max(next_.last_sequence_number, snapshot->sequence_number);
    }
    if (next_.format_version >= 3) TakeRowIds(*snapshot->json);
    added_snapshots_.insert(snapshot->id);
    next_.snapshots.push_back(std::move(snapshot));
  }

  void TakeRowIds(const json& snapshot) {
    const int64_t first = LongAt(snapshot, "first-row-id");
    const int64_t count = LongAt(snapshot, "added-rows");
    if (first < next_.next_row_id) {
      throw Error(ErrorKind::kConflict, "the row id {} is taken: the next is {}", first,
                  next_.next_row_id);
    }
    if (count < 0 || __builtin_add_overflow(first, count, &next_.next_row_id)) {
      throw Error(ErrorKind::kInvalid, "a snapshot cannot add {} rows", count);
    }
  }

  void RemoveSnapshots(const json& update) {
    for (const int64_t id : LongsAt(update, "snapshot-ids")) {
      removed_snapshots_ |= snapshots_.erase(id) > 0;
    }
  }

  void ForgetRemovedSnapshots() {
    const auto gone = [&](int64_t id) { return !snapshots_.contains(id); };
    std::erase_if(next_.snapshots, [&](const auto& one) {
      return gone(one->id) || snapshots_[one->id] != one.get();
    });
    std::erase_if(next_.refs, [&](const auto& ref) { return gone(ref.second.snapshot_id); });
    std::erase_if(next_.statistics, [&](const auto& file) { return gone(file.first); });
    std::erase_if(next_.partition_statistics, [&](const auto& file) { return gone(file.first); });

    // With a gap in the log, a read at a time within it would get the snapshot before.
    auto& log = next_.snapshot_log;
    const auto last_gone = std::find_if(log.rbegin(), log.rend(),
                                        [&](const auto& entry) { return gone(entry.snapshot_id); });
    log.erase(log.begin(), last_gone.base());
  }

  void SetRef(const json& update) {
    const std::string& name = TextAt(update, "ref-name");
    const TableMetadata::Ref ref = TableMetadata::Ref::Parse(update);
    const TableMetadata::StoredSnapshot& snapshot = SnapshotWithId(ref.snapshot_id);
    if (name == kMainBranch) {
      if (!ref.is_branch) throw Error(ErrorKind::kInvalid, "{} must be a branch", name);
      const auto before = next_.refs.find(name);
      if (before == next_.refs.end() || before->second.snapshot_id != snapshot.id) {
        LogAsCurrent(snapshot);
      }
    }
    next_.refs[name] = ref;
  }

  // Engines refuse a log that runs backwards, and their clocks differ.
  void LogAsCurrent(const Snapshot& snapshot) {
    auto& log = next_.snapshot_log;
    const Timestamp time = added_snapshots_.contains(snapshot.id) ? snapshot.time : now_;
    log.push_back({log.empty() ? time : std::max(time, log.back().time), snapshot.id});
  }

  void RemoveRef(const json& update) { next_.refs.erase(TextAt(update, "ref-name")); }

  void SetLocation(const json& update) {
    next_.location = TextAt(update, "location");
    while (next_.location.ends_with('/')) next_.location.pop_back();
  }

  void SetProperties(const json& update) {
    for (auto& [key, value] : PropertiesAt(update, "updates")) {
      next_.properties[key] = std::move(value);
    }
  }

  void RemoveProperties(const json& update) {
    for (const std::string& key : TextsAt(update, "removals")) next_.properties.erase(key);
  }

  void SetStatistics(const json& update) {
    const json& file = ObjectAt(update, "statistics");
    LongAt(file, "file-footer-size-in-bytes");
    SetFile(next_.statistics, file);
  }

  void RemoveStatistics(const json& update) {
    next_.statistics.erase(LongAt(update, "snapshot-id"));
  }

  void SetPartitionStatistics(const json& update) {
    SetFile(next_.partition_statistics, ObjectAt(update, "partition-statistics"));
  }

  void RemovePartitionStatistics(const json& update) {
    next_.partition_statistics.erase(LongAt(update, "snapshot-id"));
  }

  void AddKey(const json& update) {
    const json& key = ObjectAt(update, "encryption-key");
    TextAt(key, "encrypted-key-metadata");
    next_.encryption_keys.try_emplace(TextAt(key, "key-id"), std::make_shared<const json>(key));
  }

  void RemoveKey(const json& update) { next_.encryption_keys.erase(TextAt(update, "key-id")); }

  static void SetFile(std::map<int64_t, JsonPtr>& files, const json& file) {
    TextAt(file, "statistics-path");
    LongAt(file, "file-size-in-bytes");
    files[LongAt(file, "snapshot-id")] = std::make_shared<const json>(file);
  }

  const TableMetadata::StoredSnapshot& SnapshotWithId(int64_t id) const {
    const auto found = snapshots_.find(id);
    if (found == snapshots_.end()) throw Error(ErrorKind::kInvalid, "there is no snapshot {}", id);
    return *found->second;
  }

  // The fields of a spec or an order, which must suit the current schema.
  json TransformedFields(const json& described) {
    if (next_.current_schema_id < 0) throw Error(ErrorKind::kInvalid, "there is no schema yet");
    if (indexed_ != next_.schemas.at(next_.current_schema_id)) {
      indexed_ = next_.schemas.at(next_.current_schema_id);
      index_.emplace(*indexed_, kMaxFormatVersion);
    }
    for (const json& field : ArrayAt(described, "fields")) index_->CheckTransform(field);
    return ArrayAt(described, "fields");
  }

  void CheckLayout() {
    TransformedFields(*next_.partition_specs.at(next_.default_spec_id));
    TransformedFields(*next_.sort_orders.at(next_.default_sort_order_id));
  }

  TableMetadata& next_;
  const bool creating_;
  const Timestamp now_;

  std::map<int64_t, const TableMetadata::StoredSnapshot*> snapshots_;  // Those not removed.
  std::set<int64_t> added_snapshots_;
  bool removed_snapshots_ = false;

  std::optional<int32_t> added_schema_;
  std::optional<int32_t> added_spec_;
  std::optional<int32_t> added_order_;
  bool layout_changed_ = false;

  JsonPtr indexed_;
  std::optional<SchemaIndex> index_;
};

void LogPreviousFile(TableMetadata& next, Timestamp time, const std::string& location) {
  const auto setting = next.properties.find("write.metadata.previous-versions-max");
  const auto asked =
      setting == next.properties.end() ? std::nullopt : ParseInteger(setting->second);
  const int64_t kept = std::max<int64_t>(1, asked.value_or(kDefaultLoggedFiles));
  auto& log = next.metadata_log;
  log.push_back({time, location});
  if (std::ssize(log) > kept) log.erase(log.begin(), log.end() - kept);
}

}  // namespace

std::optional<TableMetadata> Apply(const TableChange& change, const TableMetadata* base,
                                   const std::string& base_location, Timestamp now) {
  CheckRequirements(change, base);
  TableMetadata next = base != nullptr ? *base : TableMetadata{};
  now = std::max(FromMillis(ToMillis(now)), next.last_updated);
  Updater updater(next, base == nullptr, now);
  for (const json& update : change.updates) updater.Apply(update);
  updater.Finish();

  if (base != nullptr && next == *base) return std::nullopt;
  if (base != nullptr) LogPreviousFile(next, base->last_updated, base_location);
  next.last_updated =
      next.snapshot_log.empty() ? now : std::max(now, next.snapshot_log.back().time);
  return next;
}

}  // namespace weir::iceberg
