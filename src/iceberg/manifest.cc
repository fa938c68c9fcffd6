#include "iceberg/manifest.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/error.h"
#include "iceberg/avro.h"
#include "iceberg/avro_partition.h"
#include "iceberg/bounds.h"
#include "iceberg/manifest_schemas.h"
#include "iceberg/table.h"
#include "schema/schema_json.h"

namespace weir::iceberg {
namespace {

void Expect(bool condition, std::string_view otherwise) {
  if (!condition) throw Error(ErrorKind::kInvalid, "{}", otherwise);
}

void Write(AvroWriter& out, int64_t value) { out.Long(value); }
void Write(AvroWriter& out, const std::string& value) { out.Bytes(value); }
void Read(AvroReader& in, int64_t& value) { value = in.Long(); }
void Read(AvroReader& in, std::string& value) { value = in.Bytes(); }

template <typename Value>
void Write(AvroWriter& out, const std::optional<Value>& value) {
  Write(out, *value);
}

template <typename Value>
void Read(AvroReader& in, std::optional<Value>& value) {
  Read(in, value.emplace());
}

bool IsSet(int64_t) { return true; }

template <typename Value>
bool IsSet(const std::optional<Value>& value) {
  return value.has_value();
}

// The statistics, in the order of the schema.
void ForEachStatistic(const auto& visit) {
  visit(&ColumnStats::size_bytes);
  visit(&ColumnStats::value_count);
  visit(&ColumnStats::null_count);
  visit(&ColumnStats::nan_count);
  visit(&ColumnStats::lower_bound);
  visit(&ColumnStats::upper_bound);
}

void WriteDataFile(AvroWriter& out, const DataFile& file, PartitionFields partition_fields) {
  out.Long(static_cast<int>(file.content));
  out.Bytes(file.location);
  out.Bytes("PARQUET");
  WritePartition(out, partition_fields, file.partition);
  out.Long(file.record_count);
  out.Long(file.size_bytes);
  ForEachStatistic([&](auto member) {
    const auto has_it = [&](const ColumnStats& column) { return IsSet(column.*member); };
    out.NotNull();
    out.Array(std::ranges::count_if(file.columns, has_it), [&] {
      for (const ColumnStats& column : file.columns) {
        if (!has_it(column)) continue;
        out.Long(column.id.value());
        Write(out, column.*member);
      }
    });
  });
  out.NotNull();
  out.Array(std::ssize(file.split_offsets), [&] {
    for (const int64_t offset : file.split_offsets) out.Long(offset);
  });
  if (file.referenced_location.empty()) return out.Null();
  out.NotNull();
  out.Bytes(file.referenced_location);
}

template <typename Enum>
Enum ReadEnum(AvroReader& in, Enum last) {
  const int64_t number = in.Long();
  Expect(number >= 0 && number <= static_cast<int>(last), "a status or content is unknown");
  return static_cast<Enum>(number);
}

// Weir writes out the numbers that an entry could inherit.
int64_t ReadExplicit(AvroReader& in) {
  Expect(in.NotNull(), "an entry lacks its snapshot or sequence number");
  return in.Long();
}

DataFile ReadDataFile(AvroReader& in, PartitionFields partition_fields) {
  DataFile file{.content = ReadEnum(in, Content::kPositionDeletes)};
  file.location = in.Bytes();
  Expect(in.Bytes() == "PARQUET", "it lists a file that is not Parquet");
  file.partition = ReadPartition(in, partition_fields);
  file.record_count = in.Long();
  file.size_bytes = in.Long();
  ForEachStatistic([&](auto member) {
    if (!in.NotNull()) return;
    // Every map is in the order of the first, which has all the columns.
    size_t index = 0;
    in.Array([&] {
      const FieldId id(static_cast<int32_t>(in.Long()));
      while (index < file.columns.size() && file.columns[index].id != id) ++index;
      if (index == file.columns.size()) file.columns.push_back({.id = id});
      Read(in, file.columns[index].*member);
    });
  });
  if (in.NotNull()) in.Array([&] { file.split_offsets.push_back(in.Long()); });
  if (in.NotNull()) file.referenced_location = in.Bytes();
  return file;
}

ManifestEntry ReadEntry(AvroReader& in, PartitionFields partition_fields, int32_t spec_id) {
  ManifestEntry entry{.status = ReadEnum(in, EntryStatus::kDeleted)};
  entry.snapshot_id = ReadExplicit(in);
  entry.sequence_number = ReadExplicit(in);
  Expect(ReadExplicit(in) == entry.sequence_number, "an entry has two sequence numbers");
  DataFile file = ReadDataFile(in, partition_fields);
  file.spec_id = spec_id;
  entry.file = std::make_shared<const DataFile>(std::move(file));
  return entry;
}

// Each manifest says itself what it was written with.
std::vector<Partitioning::BoundField> PartitionFieldsOf(const AvroFile& manifest) {
  using nlohmann::json;
  try {
    const PartitionSpec spec =
        Partitioning::SpecFromJson(json::parse(manifest.Property("partition-spec")));
    if (spec.empty()) return {};
    const SchemaPtr schema = SchemaFromIcebergJson(json::parse(manifest.Property("schema")),
                                                   json::object(), FieldId::Max());
    return Partitioning(spec, *schema).fields();
  } catch (const json::exception& error) {
    throw Error(ErrorKind::kInvalid, "{}", error.what());
  }
}

void WriteSummary(AvroWriter& out, const PartitionSummary& summary) {
  out.Boolean(summary.contains_null);
  out.NotNull();
  out.Boolean(false);  // No partition field is a float, so none is NaN.
  for (const auto* bound : {&summary.lower_bound, &summary.upper_bound}) {
    *bound ? out.NotNull() : out.Null();
    if (*bound) Write(out, *bound);
  }
}

PartitionSummary ReadSummary(AvroReader& in) {
  PartitionSummary summary{.contains_null = in.Boolean()};
  Expect(in.NotNull() && !in.Boolean(), "a partition may hold NaN");
  if (in.NotNull()) Read(in, summary.lower_bound);
  if (in.NotNull()) Read(in, summary.upper_bound);
  return summary;
}

ManifestFile ReadManifestFile(AvroReader& in) {
  ManifestFile manifest{.location = std::string(in.Bytes()), .size_bytes = in.Long()};
  manifest.spec_id = static_cast<int32_t>(in.Long());
  manifest.content = ReadEnum(in, Content::kPositionDeletes);
  for (int64_t* number :
       {&manifest.sequence_number, &manifest.min_sequence_number, &manifest.added_snapshot_id,
        &manifest.added.files, &manifest.existing.files, &manifest.deleted.files,
        &manifest.added.rows, &manifest.existing.rows, &manifest.deleted.rows}) {
    *number = in.Long();
  }
  Expect(in.NotNull(), "a manifest lacks the summary of its partitions");
  in.Array([&] { manifest.partitions.push_back(ReadSummary(in)); });
  return manifest;
}

void WithAvroFile(FileSystem& files, const std::string& location,
                  const std::function<void(const AvroFile&)>& read) {
  try {
    read(AvroFile(ReadFile(files, ToPath(location))));
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kUnavailable) throw;
    throw Error(ErrorKind::kCorrupt, "cannot read {}: {}", location, error.what());
  }
}

}  // namespace

std::vector<PartitionSummary> SummarizePartitions(const std::vector<ManifestEntry>& entries,
                                                  const Partitioning& partitioning) {
  std::vector<PartitionSummary> summaries(partitioning.fields().size());
  for (size_t i = 0; i < summaries.size(); ++i) {
    const Type& type = partitioning.fields()[i].type;
    auto& [contains_null, lower, upper] = summaries[i];
    for (const ManifestEntry& entry : entries) {
      const std::optional<std::string>& value = entry.file->partition.at(i);
      contains_null = contains_null || !value;
      if (value && (!lower || BoundLess(type, *value, *lower))) lower = value;
      if (value && (!upper || BoundLess(type, *upper, *value))) upper = value;
    }
  }
  return summaries;
}

std::string EncodeManifest(Content content, const std::vector<ManifestEntry>& entries,
                           const std::string& schema_json, int32_t schema_id,
                           const Partitioning& partitioning) {
  AvroWriter out;
  for (const ManifestEntry& entry : entries) {
    out.Long(static_cast<int>(entry.status));
    for (const int64_t number : {entry.snapshot_id, entry.sequence_number, entry.sequence_number}) {
      out.NotNull();
      out.Long(number);
    }
    WriteDataFile(out, *entry.file, partitioning.fields());
  }
  return WriteAvroFile(ManifestSchema(partitioning.fields()),
                       {{"schema", schema_json},
                        {"schema-id", std::to_string(schema_id)},
                        {"partition-spec", partitioning.ToJson().dump()},
                        {"partition-spec-id", std::to_string(partitioning.spec_id())},
                        {"format-version", "2"},
                        {"content", content == Content::kData ? "data" : "deletes"}},
                       std::ssize(entries), out);
}

std::vector<ManifestEntry> ReadManifest(FileSystem& files, const ManifestFile& manifest) {
  std::vector<ManifestEntry> entries;
  WithAvroFile(files, manifest.location, [&](const AvroFile& file) {
    const auto partition_fields = PartitionFieldsOf(file);
    file.Read(ManifestSchema(partition_fields), [&](AvroReader& in) {
      entries.push_back(ReadEntry(in, partition_fields, manifest.spec_id));
    });
  });
  const int64_t expected = manifest.added.files + manifest.existing.files + manifest.deleted.files;
  if (std::ssize(entries) != expected) {
    throw Error(ErrorKind::kCorrupt, "{} has {} entries, but its manifest list counts {}",
                manifest.location, entries.size(), expected);
  }
  return entries;
}

std::string EncodeManifestList(const Snapshot& snapshot,
                               const std::vector<ManifestFile>& manifests) {
  AvroWriter out;
  for (const ManifestFile& manifest : manifests) {
    out.Bytes(manifest.location);
    for (const int64_t number :
         {manifest.size_bytes, int64_t{manifest.spec_id}, static_cast<int64_t>(manifest.content),
          manifest.sequence_number, manifest.min_sequence_number, manifest.added_snapshot_id,
          manifest.added.files, manifest.existing.files, manifest.deleted.files,
          manifest.added.rows, manifest.existing.rows, manifest.deleted.rows}) {
      out.Long(number);
    }
    out.NotNull();
    out.Array(std::ssize(manifest.partitions), [&] {
      for (const PartitionSummary& summary : manifest.partitions) WriteSummary(out, summary);
    });
  }
  return WriteAvroFile(
      ManifestListSchema(),
      {{"snapshot-id", std::to_string(snapshot.id)},
       {"parent-snapshot-id", snapshot.parent_id ? std::to_string(*snapshot.parent_id) : "null"},
       {"sequence-number", std::to_string(snapshot.sequence_number)},
       {"format-version", "2"}},
      std::ssize(manifests), out);
}

std::vector<ManifestFile> ReadManifestList(FileSystem& files, const std::string& location) {
  std::vector<ManifestFile> manifests;
  WithAvroFile(files, location, [&](const AvroFile& file) {
    file.Read(ManifestListSchema(),
              [&](AvroReader& in) { manifests.push_back(ReadManifestFile(in)); });
  });
  return manifests;
}

}  // namespace weir::iceberg
