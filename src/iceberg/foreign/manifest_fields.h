// The ids that Iceberg's specification gives the fields of manifests and manifest lists.
#pragma once

#include <cstdint>

namespace weir::iceberg::manifest_field {

enum : int32_t {
  // manifest_entry
  kStatus = 0,
  kSnapshotId = 1,
  kDataFile = 2,
  kSequenceNumber = 3,
  kFileSequenceNumber = 4,

  // data_file
  kFilePath = 100,
  kFileFormat = 101,
  kPartition = 102,
  kRecordCount = 103,
  kFileSize = 104,
  kBlockSize = 105,
  kColumnSizes = 108,
  kValueCounts = 109,
  kNullCounts = 110,
  kLowerBounds = 125,
  kUpperBounds = 128,
  kFileKeyMetadata = 131,
  kSplitOffsets = 132,
  kFileContent = 134,
  kEqualityIds = 135,
  kNanCounts = 137,
  kSortOrderId = 140,
  kFileFirstRowId = 142,
  kReferencedDataFile = 143,
  kContentOffset = 144,
  kContentSize = 145,

  // manifest_file
  kManifestPath = 500,
  kManifestLength = 501,
  kSpecId = 502,
  kAddedSnapshotId = 503,
  kAddedFiles = 504,
  kExistingFiles = 505,
  kDeletedFiles = 506,
  kPartitions = 507,
  kAddedRows = 512,
  kExistingRows = 513,
  kDeletedRows = 514,
  kManifestSequenceNumber = 515,
  kMinSequenceNumber = 516,
  kManifestContent = 517,
  kManifestKeyMetadata = 519,
  kManifestFirstRowId = 520,

  // field_summary
  kContainsNull = 509,
  kLowerBound = 510,
  kUpperBound = 511,
  kContainsNan = 518,
};

}  // namespace weir::iceberg::manifest_field
