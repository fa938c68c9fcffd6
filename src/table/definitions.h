// The namespaces, tables and views that exist at one version.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "base/shared_map.h"
#include "base/uuid.h"
#include "codec/decoder.h"
#include "iceberg/partition_spec.h"
#include "schema/schema.h"
#include "table/key_definition.h"
#include "table/watermark.h"

namespace weir::table {

class Table;
using TablePtr = std::shared_ptr<Table>;

inline constexpr int32_t kMaxPartitions = 1024;
inline constexpr size_t kMaxTables = 10'000;

enum class OnError { kDeadLetter, kReject };

struct TableDefinition {
  // These two are assigned on creation. The UUID is the topic's and the Iceberg table's.
  TableId id;
  Uuid uuid;

  TableName name;
  std::string topic;  // Left empty, it becomes the name: `ns.name` outside `main`.
  int32_t partitions = 1;
  codec::Format format = codec::Format::kUndecided;
  OnError on_error = OnError::kDeadLetter;
  SchemaPtr declared;  // Null: the columns are inferred, or the table is raw.

  // Kafka's topic settings, those that were set.
  std::map<std::string, std::string> topic_config;

  // Nothing for a plain table. A keyed one has the format kJson, and keeps its partitions.
  std::optional<KeyDefinition> key;

  // Of declared columns.
  iceberg::PartitionSpec partition_by;

  // How long changes are kept for reads at a past version.
  std::chrono::microseconds history_retention = std::chrono::days(1);

  // How long a row is kept, by its `__timestamp`. Nothing: until it is deleted.
  std::optional<std::chrono::microseconds> retention;

  WatermarkRule watermark;

  codec::FormatOptions format_options;

  // What alone may write its rows, to end the sentence "it is written by": "the source shop".
  std::string owner;

  // For upper layers. Keys start with their owner's name and a slash: "views/...".
  std::map<std::string, std::string> properties;

  // Of a lake table, which other engines make and write: where its files are, below the warehouse.
  // It has no topic, and its Iceberg metadata says all the rest.
  std::string lake_directory;
  bool is_lake() const { return !lake_directory.empty(); }

  // Throws kDenied if it has an owner, follows another table or is a lake table.
  void RequireWritable() const;

  std::string Serialize() const;
  static TableDefinition Parse(std::string_view text);
};

// Of the table that producing to `topic` creates. Throws kInvalid for a name that Kafka forbids.
TableDefinition DefineTopic(std::string_view topic);

struct ViewDefinition {
  TableName name;
  std::string sql;  // Only sql/ reads it.
};

// A value: changing a copy leaves the original as it was, and neither step visits every table.
// Namespaces, tables and views are found whatever the letter case, and topics only by exact name.
class Definitions {
 public:
  Definitions();

  // The namespace as it was spelled when created, or null.
  const std::string* FindNamespace(std::string_view name) const;
  TablePtr FindTable(const TableName& name) const;
  TablePtr FindTable(TableId id) const;
  TablePtr FindTopic(std::string_view topic) const;
  TablePtr FindTopic(const Uuid& uuid) const;
  const ViewDefinition* FindView(const TableName& name) const;

  // In the order of their names.
  std::vector<std::string> Namespaces() const;
  std::vector<TablePtr> Tables() const;
  std::vector<TablePtr> Topics() const;  // All but the lake tables.
  std::vector<ViewDefinition> Views() const;

  // Of all tables together.
  int64_t partitions() const { return partitions_; }

  // The keyed tables whose source it is.
  std::vector<TablePtr> FollowersOf(TableId source) const;

  // What passes, with the namespaces that hold it and the default one.
  Definitions Where(const std::function<bool(const std::string&)>& namespace_passes,
                    const std::function<bool(const Table&)>& table_passes,
                    const std::function<bool(const ViewDefinition&)>& view_passes) const;

  // These throw kConflict for a clash, naming both sides, and kNotFound for what is not there.
  void AddNamespace(const std::string& name);
  void AddTable(const TablePtr& table);
  void AddView(const ViewDefinition& view);
  void RemoveNamespace(std::string_view name);  // It must be empty.
  void RemoveTable(TableId id);
  void RemoveView(const TableName& name);

  // For a table that is here, once its definition has another number of partitions.
  void Recount(const TablePtr& table);

 private:
  struct Counted {
    TablePtr table;
    int32_t partitions = 0;  // Its share of partitions_.
  };

  void RequireFree(const TableName& name) const;

  // Names are folded to lower case; topics too, since they may not differ by case alone.
  SharedMap<std::string, std::string> namespaces_;
  SharedMap<TableName, TablePtr> tables_;
  SharedMap<TableName, ViewDefinition> views_;
  SharedMap<std::string, TablePtr> topics_;
  SharedMap<TableId, Counted> ids_;
  SharedMap<Uuid, TablePtr> uuids_;
  SharedMap<TableId, std::vector<TablePtr>> followers_;  // By their source.
  int64_t partitions_ = 0;
};

}  // namespace weir::table
