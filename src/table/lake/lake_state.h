// One metadata file of a lake table. Immutable.
#pragma once

#include <memory>
#include <string>

#include "base/file_system.h"
#include "codec/decoder.h"
#include "iceberg/foreign/parquet.h"
#include "iceberg/foreign/schema.h"
#include "iceberg/table_metadata.h"

namespace weir::table {

using StoredSnapshot = iceberg::TableMetadata::StoredSnapshot;

struct LakeState;
using LakeStatePtr = std::shared_ptr<const LakeState>;

struct LakeState {
  std::string location;
  std::string json;
  iceberg::TableMetadata metadata;
  iceberg::ForeignSchema schema;
  codec::Layout layout;

  // Throws kCorrupt, naming the file.
  static LakeStatePtr Load(FileSystem& files, const std::string& location);

  // Writes the file that follows `previous`, which may be null. Durable on return.
  static LakeStatePtr Write(FileSystem& files, iceberg::TableMetadata metadata,
                            const LakeState* previous);

  iceberg::ReadRules RulesFor(const iceberg::ForeignEntry& entry) const;

  // Whether a property that is on by default is.
  bool Allows(const std::string& property) const;
};

// For a file that Weir writes in one of a lake table's directories. No file has had it.
std::string NewOwnLocation(const iceberg::TableMetadata& table, std::string_view directory,
                           std::string_view ending);

// Whether Weir's optimizer made it.
bool IsOwnMerge(const iceberg::Snapshot& snapshot);
void MarkAsOwnMerge(iceberg::Snapshot& snapshot);

// Empty if its summary lacks one.
std::string_view OperationOf(const iceberg::Snapshot& snapshot);

}  // namespace weir::table
