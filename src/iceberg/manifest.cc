#include "iceberg/manifest.h"

#include <algorithm>

#include "base/error.h"
#include "iceberg/avro.h"
#include "iceberg/table.h"

namespace weir::iceberg {
namespace {

// The two schemas are part of the data directory's format: a reader accepts only these texts.
// Optional fields that Weir never sets are left out, which engines read as null.

std::string Required(int id, std::string_view name, std::string_view type) {
  return fmt::format(R"({{"name":"{}","type":{},"field-id":{}}})", name, type, id);
}

std::string Optional(int id, std::string_view name, std::string_view type) {
  return fmt::format(R"({{"name":"{}","type":["null",{}],"default":null,"field-id":{}}})", name,
                     type, id);
}

std::string Record(std::string_view name, std::initializer_list<std::string> fields) {
  std::string list;
  for (const std::string& field : fields) list += (list.empty() ? "" : ",") + field;
  return fmt::format(R"({{"type":"record","name":"{}","fields":[{}]}})", name, list);
}

constexpr std::string_view kInt = R"("int")";
constexpr std::string_view kLong = R"("long")";
constexpr std::string_view kString = R"("string")";
constexpr std::string_view kBytes = R"("bytes")";

// Avro's own maps have string keys, so one keyed by field id is an array of pairs.
std::string MapById(int key_id, std::string_view value_type) {
  return fmt::format(
      R"({{"type":"array","logicalType":"map","items":{}}})",
      Record(fmt::format("k{}_v{}", key_id, key_id + 1),
             {Required(key_id, "key", kInt), Required(key_id + 1, "value", value_type)}));
}

const std::string& ManifestSchema() {
  static const std::string kSchema = [] {
    const std::string data_file = Record(
        "r2",
        {Required(134, "content", kInt), Required(100, "file_path", kString),
         Required(101, "file_format", kString), Required(102, "partition", Record("r102", {})),
         Required(103, "record_count", kLong), Required(104, "file_size_in_bytes", kLong),
         Optional(108, "column_sizes", MapById(117, kLong)),
         Optional(109, "value_counts", MapById(119, kLong)),
         Optional(110, "null_value_counts", MapById(121, kLong)),
         Optional(137, "nan_value_counts", MapById(138, kLong)),
         Optional(125, "lower_bounds", MapById(126, kBytes)),
         Optional(128, "upper_bounds", MapById(129, kBytes)),
         Optional(132, "split_offsets", R"({"type":"array","items":"long","element-id":133})"),
         Optional(143, "referenced_data_file", kString)});
    return Record("manifest_entry", {Required(0, "status", kInt), Optional(1, "snapshot_id", kLong),
                                     Optional(3, "sequence_number", kLong),
                                     Optional(4, "file_sequence_number", kLong),
                                     Required(2, "data_file", data_file)});
  }();
  return kSchema;
}

const std::string& ManifestListSchema() {
  static const std::string kSchema = [] {
    const std::string summary = Record(
        "r508", {Required(509, "contains_null", R"("boolean")"),
                 Optional(518, "contains_nan", R"("boolean")"),
                 Optional(510, "lower_bound", kBytes), Optional(511, "upper_bound", kBytes)});
    return Record(
        "manifest_file",
        {Required(500, "manifest_path", kString), Required(501, "manifest_length", kLong),
         Required(502, "partition_spec_id", kInt), Required(517, "content", kInt),
         Required(515, "sequence_number", kLong), Required(516, "min_sequence_number", kLong),
         Required(503, "added_snapshot_id", kLong), Required(504, "added_files_count", kInt),
         Required(505, "existing_files_count", kInt), Required(506, "deleted_files_count", kInt),
         Required(512, "added_rows_count", kLong), Required(513, "existing_rows_count", kLong),
         Required(514, "deleted_rows_count", kLong),
         Optional(507, "partitions",
                  fmt::format(R"({{"type":"array","items":{},"element-id":508}})", summary))});
  }();
  return kSchema;
}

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

void WriteDataFile(AvroWriter& out, const DataFile& file) {
  out.Long(static_cast<int>(file.content));
  out.Bytes(file.location);
  out.Bytes("PARQUET");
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

DataFile ReadDataFile(AvroReader& in) {
  DataFile file{.content = ReadEnum(in, Content::kPositionDeletes)};
  file.location = in.Bytes();
  Expect(in.Bytes() == "PARQUET", "it lists a file that is not Parquet");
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

void ReadRecords(FileSystem& files, const std::string& location, const std::string& schema,
                 const std::function<void(AvroReader&)>& read_record) {
  try {
    ReadAvroFile(ReadFile(files, ToPath(location)), schema, read_record);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kUnavailable) throw;
    throw Error(ErrorKind::kCorrupt, "cannot read {}: {}", location, error.what());
  }
}

}  // namespace

std::string EncodeManifest(Content content, const std::vector<ManifestEntry>& entries,
                           const std::string& schema_json, int32_t schema_id) {
  AvroWriter out;
  for (const ManifestEntry& entry : entries) {
    out.Long(static_cast<int>(entry.status));
    for (const int64_t number : {entry.snapshot_id, entry.sequence_number, entry.sequence_number}) {
      out.NotNull();
      out.Long(number);
    }
    WriteDataFile(out, *entry.file);
  }
  return WriteAvroFile(ManifestSchema(),
                       {{"schema", schema_json},
                        {"schema-id", std::to_string(schema_id)},
                        {"partition-spec", "[]"},
                        {"partition-spec-id", "0"},
                        {"format-version", "2"},
                        {"content", content == Content::kData ? "data" : "deletes"}},
                       std::ssize(entries), out);
}

std::vector<ManifestEntry> ReadManifest(FileSystem& files, const ManifestFile& manifest) {
  std::vector<ManifestEntry> entries;
  ReadRecords(files, manifest.location, ManifestSchema(), [&](AvroReader& in) {
    ManifestEntry& entry = entries.emplace_back();
    entry.status = ReadEnum(in, EntryStatus::kDeleted);
    entry.snapshot_id = ReadExplicit(in);
    entry.sequence_number = ReadExplicit(in);
    Expect(ReadExplicit(in) == entry.sequence_number, "an entry has two sequence numbers");
    entry.file = std::make_shared<const DataFile>(ReadDataFile(in));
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
         {manifest.size_bytes, /*partition_spec_id=*/int64_t{0},
          static_cast<int64_t>(manifest.content), manifest.sequence_number,
          manifest.min_sequence_number, manifest.added_snapshot_id, manifest.added.files,
          manifest.existing.files, manifest.deleted.files, manifest.added.rows,
          manifest.existing.rows, manifest.deleted.rows}) {
      out.Long(number);
    }
    out.NotNull();
    out.Array(0, nullptr);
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
  ReadRecords(files, location, ManifestListSchema(), [&](AvroReader& in) {
    ManifestFile& manifest = manifests.emplace_back();
    manifest.location = in.Bytes();
    manifest.size_bytes = in.Long();
    Expect(in.Long() == 0, "it lists a partitioned manifest");
    manifest.content = ReadEnum(in, Content::kPositionDeletes);
    for (int64_t* number :
         {&manifest.sequence_number, &manifest.min_sequence_number, &manifest.added_snapshot_id,
          &manifest.added.files, &manifest.existing.files, &manifest.deleted.files,
          &manifest.added.rows, &manifest.existing.rows, &manifest.deleted.rows}) {
      *number = in.Long();
    }
    Expect(in.NotNull() && in.Long() == 0, "it lists a partitioned manifest");
  });
  return manifests;
}

}  // namespace weir::iceberg
