#include "table/lake/lake_state.h"

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace weir::table {
namespace {

constexpr uint64_t kMaxMetadataBytes = 256_MiB;
constexpr const char* kOwnMergeKey = "weir.optimized";

LakeStatePtr MakeLakeState(std::string location, std::string json,
                           iceberg::TableMetadata metadata) {
  iceberg::ForeignSchema schema = iceberg::ForeignSchema::Of(metadata);
  const FieldId last_id = std::max(
      iceberg::ShiftId(metadata.last_column_id, iceberg::kForeignIdShift), kLastSystemFieldId);
  codec::Layout layout{codec::Format::kJson,
                       std::make_shared<const Schema>(schema.columns, last_id)};
  return std::make_shared<const LakeState>(LakeState{std::move(location), std::move(json),
                                                     std::move(metadata), std::move(schema),
                                                     std::move(layout)});
}

}  // namespace

LakeStatePtr LakeState::Load(FileSystem& files, const std::string& location) {
  try {
    if (files.OpenForRead(ToPath(location))->Size() > kMaxMetadataBytes) {
      throw Error(ErrorKind::kOverLimit, "it is larger than {} bytes", kMaxMetadataBytes);
    }
    std::string text = ReadFile(files, ToPath(location));
    iceberg::TableMetadata parsed = iceberg::TableMetadata::Parse(text);
    return MakeLakeState(location, std::move(text), std::move(parsed));
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kUnavailable) throw;
    throw Error(ErrorKind::kCorrupt, "cannot read {}: {}", location, error.what());
  }
}

LakeStatePtr LakeState::Write(FileSystem& files, iceberg::TableMetadata metadata,
                              const LakeState* previous) {
  const std::string path =
      ToPath(iceberg::NextMetadataLocation(metadata.location, previous ? previous->location : ""));
  std::string text = metadata.ToJson();
  if (text.size() > kMaxMetadataBytes) {
    throw Error(ErrorKind::kOverLimit, "a table's metadata has at most {} bytes; expire snapshots",
                kMaxMetadataBytes);
  }
  files.CreateDirectory(weir::DirectoryOf(path));
  WriteFile(files, path, text);
  files.SyncDirectory(weir::DirectoryOf(path));
  return MakeLakeState(ToLocation(path), std::move(text), std::move(metadata));
}

iceberg::ReadRules LakeState::RulesFor(const iceberg::ForeignEntry& entry) const {
  return {iceberg::kForeignIdShift, schema.name_mapping, schema.ValuesFor(entry.partition)};
}

bool LakeState::Allows(const std::string& property) const {
  const auto found = metadata.properties.find(property);
  return found == metadata.properties.end() || FoldCase(found->second) == "true";
}

std::string NewOwnLocation(const iceberg::TableMetadata& table, std::string_view directory,
                           std::string_view ending) {
  std::string_view location = table.location;
  while (location.ends_with('/')) location.remove_suffix(1);
  return fmt::format("{}/{}/weir-{}{}", location, directory, Uuid::Random().ToString(), ending);
}

bool IsOwnMerge(const iceberg::Snapshot& snapshot) {
  return OperationOf(snapshot) == "replace" && snapshot.summary.contains(kOwnMergeKey);
}

void MarkAsOwnMerge(iceberg::Snapshot& snapshot) {
  snapshot.summary["operation"] = "replace";
  snapshot.summary[kOwnMergeKey] = "true";
}

std::string_view OperationOf(const iceberg::Snapshot& snapshot) {
  const auto found = snapshot.summary.find("operation");
  return found == snapshot.summary.end() ? std::string_view() : found->second;
}

}  // namespace weir::table
