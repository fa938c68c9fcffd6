// The writing half of manifest.h.
//
// One Avro schema serves all three formats, since readers go by field id and skip what they do not
// know.
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/error.h"
#include "iceberg/avro_types.h"
#include "iceberg/foreign/avro_schema.h"
#include "iceberg/foreign/manifest.h"
#include "iceberg/foreign/manifest_fields.h"
#include "iceberg/single_value.h"

namespace weir::iceberg {
namespace {

std::string ForeignEntrySchema(std::string_view partition) {
  using namespace avro_types;
  using namespace manifest_field;
  const std::string file =
      Record("r2", {Required(kFileContent, "content", kAvroInt),
                    Required(kFilePath, "file_path", kAvroString),
                    Required(kFileFormat, "file_format", kAvroString),
                    Required(kPartition, "partition", partition),
                    Required(kRecordCount, "record_count", kAvroLong),
                    Required(kFileSize, "file_size_in_bytes", kAvroLong),
                    Required(kBlockSize, "block_size_in_bytes", kAvroLong),
                    Optional(kColumnSizes, "column_sizes", MapById(117, kAvroLong)),
                    Optional(kValueCounts, "value_counts", MapById(119, kAvroLong)),
                    Optional(kNullCounts, "null_value_counts", MapById(121, kAvroLong)),
                    Optional(kNanCounts, "nan_value_counts", MapById(138, kAvroLong)),
                    Optional(kLowerBounds, "lower_bounds", MapById(126, kAvroBytes)),
                    Optional(kUpperBounds, "upper_bounds", MapById(129, kAvroBytes)),
                    Optional(kFileKeyMetadata, "key_metadata", kAvroBytes),
                    Optional(kSplitOffsets, "split_offsets", List(133, kAvroLong)),
                    Optional(kEqualityIds, "equality_ids", List(136, kAvroInt)),
                    Optional(kSortOrderId, "sort_order_id", kAvroInt),
                    Optional(kFileFirstRowId, "first_row_id", kAvroLong),
                    Optional(kReferencedDataFile, "referenced_data_file", kAvroString),
                    Optional(kContentOffset, "content_offset", kAvroLong),
                    Optional(kContentSize, "content_size_in_bytes", kAvroLong)});
  return Record("manifest_entry", {Required(kStatus, "status", kAvroInt),
                                   Optional(kSnapshotId, "snapshot_id", kAvroLong),
                                   Optional(kSequenceNumber, "sequence_number", kAvroLong),
                                   Optional(kFileSequenceNumber, "file_sequence_number", kAvroLong),
                                   Required(kDataFile, "data_file", file)});
}

std::string ForeignListSchema() {
  using namespace avro_types;
  using namespace manifest_field;
  const std::string summary =
      Record("r508", {Required(kContainsNull, "contains_null", kAvroBoolean),
                      Optional(kContainsNan, "contains_nan", kAvroBoolean),
                      Optional(kLowerBound, "lower_bound", kAvroBytes),
                      Optional(kUpperBound, "upper_bound", kAvroBytes)});
  return Record("manifest_file", {Required(kManifestPath, "manifest_path", kAvroString),
                                  Required(kManifestLength, "manifest_length", kAvroLong),
                                  Required(kSpecId, "partition_spec_id", kAvroInt),
                                  Required(kManifestContent, "content", kAvroInt),
                                  Required(kManifestSequenceNumber, "sequence_number", kAvroLong),
                                  Required(kMinSequenceNumber, "min_sequence_number", kAvroLong),
                                  Required(kAddedSnapshotId, "added_snapshot_id", kAvroLong),
                                  Required(kAddedFiles, "added_files_count", kAvroInt),
                                  Required(kExistingFiles, "existing_files_count", kAvroInt),
                                  Required(kDeletedFiles, "deleted_files_count", kAvroInt),
                                  Required(kAddedRows, "added_rows_count", kAvroLong),
                                  Required(kExistingRows, "existing_rows_count", kAvroLong),
                                  Required(kDeletedRows, "deleted_rows_count", kAvroLong),
                                  Optional(kPartitions, "partitions", List(508, summary)),
                                  Optional(kManifestKeyMetadata, "key_metadata", kAvroBytes),
                                  Optional(kManifestFirstRowId, "first_row_id", kAvroLong)});
}

void PutValue(AvroWriter& out, std::integral auto value) {
  if constexpr (std::same_as<decltype(value), bool>) {
    out.Boolean(value);
  } else {
    out.Long(value);
  }
}

void PutValue(AvroWriter& out, const std::string& value) { out.Bytes(value); }
void PutValue(AvroWriter& out, const ListedManifest::Summary& summary);

template <typename Item>
void PutValue(AvroWriter& out, const std::vector<Item>& items) {
  out.Array(std::ssize(items), [&] {
    for (const Item& item : items) PutValue(out, item);
  });
}

template <typename Value>
void PutValue(AvroWriter& out, const std::optional<Value>& value) {
  value ? out.NotNull() : out.Null();
  if (value) PutValue(out, *value);
}

void PutValues(AvroWriter& out, const auto&... values) { (PutValue(out, values), ...); }

void PutValue(AvroWriter& out, const ListedManifest::Summary& summary) {
  PutValues(out, summary.contains_null, summary.contains_nan, summary.lower_bound,
            summary.upper_bound);
}

template <typename Range>
std::optional<Range> UnlessEmpty(const Range& range) {
  return range.empty() ? std::nullopt : std::optional(range);
}

const int64_t* KnownValue(const int64_t& count) {
  return count == ForeignEntry::kUnknown ? nullptr : &count;
}

template <typename Value>
const Value* KnownValue(const std::optional<Value>& value) {
  return value ? &*value : nullptr;
}

void PutStatistic(AvroWriter& out, const std::vector<ColumnStats>& columns, auto member) {
  const auto known = [&](const ColumnStats& column) { return KnownValue(column.*member); };
  out.NotNull();
  out.Array(std::ranges::count_if(columns, known), [&] {
    for (const ColumnStats& column : columns) {
      if (const auto* value = known(column)) PutValues(out, column.id.value(), *value);
    }
  });
}

void PutEntry(AvroWriter& out, const ForeignEntry& entry) {
  // Format 1 requires the field, and nothing reads it.
  constexpr int64_t kBlockSizeBytes = 64 << 20;

  const DataFile& file = entry.file;
  PutValues(out, static_cast<int>(entry.status), std::optional(entry.snapshot_id),
            std::optional(entry.sequence_number), entry.file_sequence_number,
            static_cast<int>(entry.role), file.location, entry.format);
  out.Fixed(entry.partition.avro);
  PutValues(out, file.record_count, file.size_bytes, kBlockSizeBytes);
  PutStatistic(out, file.columns, &ColumnStats::size_bytes);
  PutStatistic(out, file.columns, &ColumnStats::value_count);
  PutStatistic(out, file.columns, &ColumnStats::null_count);
  PutStatistic(out, file.columns, &ColumnStats::nan_count);
  PutStatistic(out, file.columns, &ColumnStats::lower_bound);
  PutStatistic(out, file.columns, &ColumnStats::upper_bound);
  PutValues(out, entry.key_metadata, UnlessEmpty(file.split_offsets),
            UnlessEmpty(entry.equality_ids), entry.sort_order_id, entry.first_row_id,
            UnlessEmpty(file.referenced_location), entry.content_offset, entry.content_size_bytes);
}

// Nothing for floats and UUIDs, which engines order in different ways.
std::optional<ListedManifest::Summary> SummarizeField(const std::vector<ForeignEntry>& entries,
                                                      size_t field) {
  using enum AvroNode::Kind;
  const AvroNode& type = entries.front().partition.TypeOf(field);
  if (type.kind == kFloat || type.kind == kDouble || type.logical_type == "uuid")
    return std::nullopt;
  const auto less = [&](const std::string& a, const std::string& b) {
    if (type.kind == kInt || type.kind == kLong) return LoadInteger(a) < LoadInteger(b);
    return type.logical_type == "decimal" ? LoadDecimal(a) < LoadDecimal(b) : a < b;
  };
  ListedManifest::Summary summary{.contains_nan = false};
  auto& [contains_null, contains_nan, lower, upper] = summary;
  for (const ForeignEntry& entry : entries) {
    const std::optional<std::string> value = entry.partition.SingleValue(field);
    contains_null = contains_null || !value;
    if (value && (!lower || less(*value, *lower))) lower = value;
    if (value && (!upper || less(*upper, *value))) upper = value;
  }
  return summary;
}

void DescribeEntries(const std::vector<ForeignEntry>& entries, ListedManifest& listed) {
  for (const ForeignEntry& entry : entries) {
    ManifestFile::Count& count = entry.status == EntryStatus::kAdded      ? listed.added
                                 : entry.status == EntryStatus::kExisting ? listed.existing
                                                                          : listed.deleted;
    ++count.files;
    count.rows += entry.file.record_count;
    if (!entry.live()) continue;
    listed.min_sequence_number = std::min(listed.min_sequence_number, entry.sequence_number);
  }
  std::vector<ListedManifest::Summary> summaries;
  for (size_t field = 0; field < entries.front().partition.values.size(); ++field) {
    auto summary = SummarizeField(entries, field);
    if (!summary) return;
    summaries.push_back(std::move(*summary));
  }
  listed.partitions = std::move(summaries);
}

// The newest that has every source of the spec, since readers bind one to the other.
int32_t SchemaIdFor(const TableMetadata& table, const nlohmann::json& spec_fields) {
  const auto has_sources = [&](const nlohmann::json& schema) {
    const nlohmann::json members = schema.flatten();
    return std::ranges::all_of(spec_fields, [&](const nlohmann::json& field) {
      return std::ranges::any_of(members.items(), [&](const auto& member) {
        return member.key().ends_with("/id") && member.value() == field.value("source-id", -1);
      });
    });
  };
  if (has_sources(table.current_schema())) return table.current_schema_id;
  for (auto schema = table.schemas.rbegin(); schema != table.schemas.rend(); ++schema) {
    if (has_sources(*schema->second)) return schema->first;
  }
  return table.current_schema_id;
}

}  // namespace

ListedManifest WriteForeignManifest(FileSystem& files, const std::string& location,
                                    const TableMetadata& table, const Snapshot& snapshot,
                                    const std::vector<ForeignEntry>& entries) {
  const ForeignPartition& partition = entries.front().partition;
  ListedManifest listed{.location = location,
                        .spec_id = partition.spec_id,
                        .has_deletes = entries.front().role != ForeignEntry::Role::kData,
                        .sequence_number = snapshot.sequence_number,
                        .min_sequence_number = snapshot.sequence_number,
                        .added_snapshot_id = snapshot.id};
  DescribeEntries(entries, listed);

  AvroWriter out;
  for (const ForeignEntry& entry : entries) PutEntry(out, entry);
  const nlohmann::json& spec_fields = table.partition_specs.at(partition.spec_id)->at("fields");
  const int32_t schema_id = SchemaIdFor(table, spec_fields);
  const std::string bytes = WriteAvroFile(ForeignEntrySchema(partition.type->json),
                                          {{"schema", table.schemas.at(schema_id)->dump()},
                                           {"schema-id", std::to_string(schema_id)},
                                           {"partition-spec", spec_fields.dump()},
                                           {"partition-spec-id", std::to_string(partition.spec_id)},
                                           {"format-version", std::to_string(table.format_version)},
                                           {"content", listed.has_deletes ? "deletes" : "data"}},
                                          std::ssize(entries), out);
  WriteFile(files, ToPath(location), bytes);
  listed.size_bytes = std::ssize(bytes);
  return listed;
}

void WriteForeignManifestList(FileSystem& files, const TableMetadata& table,
                              const Snapshot& snapshot,
                              const std::vector<ListedManifest>& manifests) {
  AvroWriter out;
  for (const ListedManifest& listed : manifests) {
    PutValues(out, listed.location, listed.size_bytes, listed.spec_id, listed.has_deletes ? 1 : 0,
              listed.sequence_number, listed.min_sequence_number, listed.added_snapshot_id,
              listed.added.files, listed.existing.files, listed.deleted.files, listed.added.rows,
              listed.existing.rows, listed.deleted.rows, listed.partitions, listed.key_metadata,
              listed.first_row_id);
  }
  const std::string parent = snapshot.parent_id ? std::to_string(*snapshot.parent_id) : "null";
  WriteFile(files, ToPath(snapshot.manifest_list),
            WriteAvroFile(ForeignListSchema(),
                          {{"snapshot-id", std::to_string(snapshot.id)},
                           {"parent-snapshot-id", parent},
                           {"sequence-number", std::to_string(snapshot.sequence_number)},
                           {"format-version", std::to_string(table.format_version)}},
                          std::ssize(manifests), out));
}

}  // namespace weir::iceberg
