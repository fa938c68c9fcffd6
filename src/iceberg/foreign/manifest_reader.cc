// The reading half of manifest.h.
#include <algorithm>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "iceberg/avro_container.h"
#include "iceberg/foreign/avro_schema.h"
#include "iceberg/foreign/manifest.h"
#include "iceberg/foreign/manifest_fields.h"
#include "iceberg/position_deletes.h"
#include "iceberg/single_value.h"

namespace weir::iceberg {
namespace {

using AvroKind = AvroNode::Kind;

// Engines aim at 8 MiB, compressed.
constexpr uint64_t kMaxManifestBytes = 256_MiB;
constexpr size_t kMaxManifestRecords = 1'000'000;

// Each of these reads a field, and says that it has.
bool TakeField(AvroReader& in, const AvroNode& type, std::integral auto& value) {
  value = static_cast<std::remove_reference_t<decltype(value)>>(type.ReadInteger(in));
  return true;
}

bool TakeField(AvroReader& in, const AvroNode& type, bool& value) {
  if (type.kind != AvroKind::kBoolean) type.Require(AvroKind::kInt);
  value = type.kind == AvroKind::kBoolean ? in.Boolean() : in.Long() != 0;
  return true;
}

bool TakeField(AvroReader& in, const AvroNode& type, std::string& value) {
  value = type.ReadBytes(in);
  return true;
}

bool TakeField(AvroReader& in, const AvroNode& type, ListedManifest::Summary& summary);

template <typename Item>
bool TakeField(AvroReader& in, const AvroNode& type, std::vector<Item>& items) {
  type.ReadItems(in, [&](const AvroNode& item) { TakeField(in, item, items.emplace_back()); });
  return true;
}

template <typename Value>
bool TakeField(AvroReader& in, const AvroNode& type, std::optional<Value>& value) {
  return TakeField(in, type, value.emplace(Value{}));
}

bool TakeField(AvroReader& in, const AvroNode& type, ListedManifest::Summary& summary) {
  using namespace manifest_field;
  type.ReadFields(in, [&](int32_t id, const AvroNode& field) {
    return (id == kContainsNull && TakeField(in, field, summary.contains_null)) ||
           (id == kContainsNan && TakeField(in, field, summary.contains_nan)) ||
           (id == kLowerBound && TakeField(in, field, summary.lower_bound)) ||
           (id == kUpperBound && TakeField(in, field, summary.upper_bound));
  });
  return true;
}

template <typename Enum>
bool TakeEnum(AvroReader& in, const AvroNode& type, Enum& value) {
  const int64_t number = type.ReadInteger(in);
  if (number < 0 || number > 2) throw Error(ErrorKind::kInvalid, "a status or content is unknown");
  value = static_cast<Enum>(number);
  return true;
}

ListedManifest ReadListed(AvroReader& in, const AvroNode& record) {
  using namespace manifest_field;
  ListedManifest listed;
  record.ReadFields(in, [&](int32_t id, const AvroNode& type) {
    const auto is = [&](int32_t wanted, auto& to) {
      return id == wanted && TakeField(in, type, to);
    };
    return is(kManifestPath, listed.location) || is(kManifestLength, listed.size_bytes) ||
           is(kSpecId, listed.spec_id) || is(kManifestContent, listed.has_deletes) ||
           is(kManifestSequenceNumber, listed.sequence_number) ||
           is(kMinSequenceNumber, listed.min_sequence_number) ||
           is(kAddedSnapshotId, listed.added_snapshot_id) || is(kAddedFiles, listed.added.files) ||
           is(kExistingFiles, listed.existing.files) || is(kDeletedFiles, listed.deleted.files) ||
           is(kAddedRows, listed.added.rows) || is(kExistingRows, listed.existing.rows) ||
           is(kDeletedRows, listed.deleted.rows) || is(kPartitions, listed.partitions) ||
           is(kManifestKeyMetadata, listed.key_metadata) ||
           is(kManifestFirstRowId, listed.first_row_id);
  });
  if (listed.location.empty()) throw Error(ErrorKind::kInvalid, "it is not a manifest list");
  return listed;
}

std::optional<std::string> ReadPartitionValue(AvroReader& in, const AvroNode& type) {
  switch (type.kind) {
    case AvroKind::kNull:
      return std::nullopt;
    case AvroKind::kBoolean:
      return std::string(in.Fixed(1));
    case AvroKind::kInt:
    case AvroKind::kLong:
      return StoreNumber(in.Long());
    case AvroKind::kFloat:
      return StoreNumber(double{LoadNumber<float>(in.Fixed(sizeof(float)))});
    case AvroKind::kDouble:
      return std::string(in.Fixed(sizeof(double)));
    default:
      break;
  }
  const std::string_view bytes = type.ReadBytes(in);
  if (type.logical_type != "decimal") return std::string(bytes);
  if (bytes.empty() || bytes.size() > sizeof(Int128)) {
    throw Error(ErrorKind::kInvalid, "a decimal has {} bytes", bytes.size());
  }
  return StoreDecimal(LoadDecimal(bytes));
}

class EntryReader {
 public:
  EntryReader(AvroReader& in, const ListedManifest& manifest,
              const std::shared_ptr<const AvroNode>& schema)
      : in_(in), manifest_(manifest), schema_(schema) {}

  ForeignEntry Read() && {
    using namespace manifest_field;
    entry_.snapshot_id = manifest_.added_snapshot_id;
    entry_.sequence_number = manifest_.sequence_number;
    entry_.partition.spec_id = manifest_.spec_id;
    schema_->ReadFields(in_, [&](int32_t id, const AvroNode& type) {
      if (id == kDataFile) type.ReadFields(in_, std::bind_front(&EntryReader::TakeOfFile, this));
      return id == kDataFile || (id == kStatus && TakeEnum(in_, type, entry_.status)) ||
             (id == kSnapshotId && TakeField(in_, type, entry_.snapshot_id)) ||
             (id == kSequenceNumber && TakeField(in_, type, entry_.sequence_number)) ||
             (id == kFileSequenceNumber && TakeField(in_, type, entry_.file_sequence_number));
    });
    if (!entry_.file_sequence_number && entry_.status == EntryStatus::kAdded) {
      entry_.file_sequence_number = manifest_.sequence_number;
    }
    if (entry_.file.location.empty() || !entry_.partition.type || entry_.file.record_count < 0 ||
        manifest_.has_deletes == (entry_.role == ForeignEntry::Role::kData)) {
      throw Error(ErrorKind::kInvalid, "an entry does not describe a file of the manifest's kind");
    }
    return std::move(entry_);
  }

 private:
  bool TakeOfFile(int32_t id, const AvroNode& type) {
    using namespace manifest_field;
    DataFile& file = entry_.file;
    const auto is = [&](int32_t wanted, auto& to) {
      return id == wanted && TakeField(in_, type, to);
    };
    const auto is_map = [&](int32_t wanted, auto member) {
      return id == wanted && TakeStatistic(type, member);
    };
    return is(kFilePath, file.location) || is(kFileFormat, entry_.format) ||
           (id == kFileContent && TakeEnum(in_, type, entry_.role)) ||
           (id == kPartition && TakePartition(type)) || is(kRecordCount, file.record_count) ||
           is(kFileSize, file.size_bytes) || is_map(kColumnSizes, &ColumnStats::size_bytes) ||
           is_map(kValueCounts, &ColumnStats::value_count) ||
           is_map(kNullCounts, &ColumnStats::null_count) ||
           is_map(kNanCounts, &ColumnStats::nan_count) ||
           is_map(kLowerBounds, &ColumnStats::lower_bound) ||
           is_map(kUpperBounds, &ColumnStats::upper_bound) ||
           is(kFileKeyMetadata, entry_.key_metadata) || is(kSplitOffsets, file.split_offsets) ||
           is(kEqualityIds, entry_.equality_ids) || is(kSortOrderId, entry_.sort_order_id) ||
           is(kFileFirstRowId, entry_.first_row_id) ||
           is(kReferencedDataFile, file.referenced_location) ||
           is(kContentOffset, entry_.content_offset) || is(kContentSize, entry_.content_size_bytes);
  }

  bool TakePartition(const AvroNode& type) {
    type.Require(AvroKind::kRecord);
    ForeignPartition& partition = entry_.partition;
    const std::string_view start = in_.rest();
    for (const AvroNode::Child& field : type.children) {
      partition.values.push_back(ReadPartitionValue(in_, field.node->Resolve(in_)));
    }
    partition.type = {schema_, &type};
    partition.avro = start.substr(0, start.size() - in_.rest().size());
    return true;
  }

  // A map by field id is an array of pairs.
  bool TakeStatistic(const AvroNode& type, auto member) {
    std::vector<ColumnStats>& columns = entry_.file.columns;
    type.ReadItems(in_, [&](const AvroNode& pair) {
      if (pair.kind != AvroKind::kRecord || pair.children.size() != 2) {
        throw Error(ErrorKind::kInvalid, "a statistic is not a map by field id");
      }
      const auto id = static_cast<int32_t>(pair.children[0].node->Resolve(in_).ReadInteger(in_));
      const auto [place, is_new] = places_.try_emplace(id, columns.size());
      if (is_new) {
        columns.push_back({.id = FieldId(id),
                           .size_bytes = ForeignEntry::kUnknown,
                           .value_count = ForeignEntry::kUnknown});
      }
      const AvroNode& value = pair.children[1].node->Resolve(in_);
      if (value.kind != AvroKind::kNull) TakeField(in_, value, columns[place->second].*member);
    });
    return true;
  }

  AvroReader& in_;
  const ListedManifest& manifest_;
  const std::shared_ptr<const AvroNode>& schema_;
  ForeignEntry entry_;
  std::unordered_map<int32_t, size_t> places_;
};

void WithContainer(FileSystem& files, const std::string& location,
                   const std::function<void(AvroContainer&, size_t size_bytes)>& read) {
  try {
    const auto file = files.OpenForRead(ToPath(location));
    if (file->Size() > kMaxManifestBytes) {
      throw Error(ErrorKind::kOverLimit, "it is larger than {} bytes", kMaxManifestBytes);
    }
    std::string bytes(file->Size(), '\0');
    file->ReadAt(0, bytes);
    AvroContainer container{std::string_view(bytes)};
    read(container, bytes.size());
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kUnavailable) throw;
    throw Error(ErrorKind::kCorrupt, "cannot read {}: {}", location, error.what());
  }
}

template <typename Record, typename Read>
std::vector<Record> ReadRecords(FileSystem& files, const std::string& location, const Read& read) {
  std::vector<Record> records;
  WithContainer(files, location, [&](AvroContainer& container, size_t) {
    const auto schema = AvroNode::Parse(container.Property("avro.schema"));
    while (const auto block = container.Next()) {
      AvroReader in(block->records);
      for (int64_t i = 0; i < block->record_count && records.size() <= kMaxManifestRecords; ++i) {
        records.push_back(read(in, schema));
      }
      if (records.size() > kMaxManifestRecords) {
        throw Error(ErrorKind::kOverLimit, "it has more than {} entries", kMaxManifestRecords);
      }
      if (!in.done()) throw Error(ErrorKind::kInvalid, "a block does not end where it should");
    }
  });
  return records;
}

}  // namespace

const AvroNode& ForeignPartition::TypeOf(size_t field) const {
  const AvroNode& declared = *type->children[field].node;
  if (declared.kind != AvroKind::kUnion) return declared;
  const auto branch = std::ranges::find_if(
      declared.children, [](const auto& child) { return child.node->kind != AvroKind::kNull; });
  return branch == declared.children.end() ? declared : *branch->node;
}

std::optional<std::string> ForeignPartition::SingleValue(size_t field) const {
  const std::optional<std::string>& value = values[field];
  if (!value) return value;
  if (TypeOf(field).kind == AvroKind::kInt) return StoreNumber(LoadNumber<int32_t>(*value));
  if (TypeOf(field).kind != AvroKind::kFloat) return value;
  return StoreNumber(static_cast<float>(LoadNumber<double>(*value)));
}

std::string ForeignEntry::identity() const {
  return content_offset ? fmt::format("{}#{}", file.location, *content_offset) : file.location;
}

std::string_view ForeignEntry::OnlyTarget() const {
  if (!file.referenced_location.empty()) return file.referenced_location;
  const ColumnStats* paths = file.StatsOf(PositionDeleteFields().front().id);
  if (paths == nullptr || !paths->lower_bound || paths->lower_bound != paths->upper_bound)
    return {};
  return *paths->lower_bound;
}

std::vector<ListedManifest> ReadForeignManifestList(FileSystem& files,
                                                    const std::string& location) {
  return ReadRecords<ListedManifest>(
      files, location, [](AvroReader& in, const auto& schema) { return ReadListed(in, *schema); });
}

ListedManifest DescribeUnlistedManifest(FileSystem& files, const std::string& location) {
  ListedManifest listed{.location = location};
  WithContainer(files, location, [&](AvroContainer& container, size_t size_bytes) {
    listed.size_bytes = static_cast<int64_t>(size_bytes);
    listed.spec_id =
        static_cast<int32_t>(ParseInteger(container.Property("partition-spec-id")).value_or(0));
  });
  return listed;
}

std::vector<ForeignEntry> ReadForeignManifest(FileSystem& files, const ListedManifest& manifest) {
  auto entries = ReadRecords<ForeignEntry>(
      files, manifest.location,
      [&](AvroReader& in, const auto& schema) { return EntryReader(in, manifest, schema).Read(); });
  const int64_t listed = manifest.added.files + manifest.existing.files + manifest.deleted.files;
  if (std::ssize(entries) < listed) {
    throw Error(ErrorKind::kCorrupt, "{} has {} entries, but its manifest list counts {}",
                manifest.location, entries.size(), listed);
  }
  if (!manifest.first_row_id) return entries;
  int64_t next_row_id = *manifest.first_row_id;
  for (ForeignEntry& entry : entries) {
    if (!entry.live() || entry.first_row_id) continue;
    entry.first_row_id = std::exchange(next_row_id, next_row_id + entry.file.record_count);
  }
  return entries;
}

}  // namespace weir::iceberg
