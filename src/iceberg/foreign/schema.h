// The schemas of a table that another engine made, in Weir's types.
//
// Such a table numbers its fields from 0 or 1, where Weir has its system columns. So in memory each
// id is shifted past those.
#pragma once

#include <arrow/type_fwd.h>
#include <nlohmann/json_fwd.hpp>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "iceberg/foreign/manifest.h"
#include "iceberg/table_metadata.h"
#include "schema/schema.h"

namespace weir::iceberg {

inline constexpr int32_t kForeignIdShift = kLastSystemFieldId.value() + 1;

// The ids that Iceberg reserves for metadata columns stay as they are.
FieldId ShiftId(int32_t id, int32_t shift);
std::vector<Field> ShiftIds(std::vector<Field> fields, int32_t shift);

// The value of each field for the rows of a file that lacks it. Without one it is null.
using FieldValues = std::map<FieldId, std::shared_ptr<arrow::Scalar>>;

// The ids of fields in files that were written without any.
struct NameMapping {
  std::vector<std::string> names;
  std::optional<int32_t> id;  // Not shifted.
  std::vector<NameMapping> fields;

  // Null if there is none.
  const NameMapping* Find(std::string_view name) const;
};

struct ForeignSchema {
  // Of the current schema, without those that Weir cannot read.
  std::vector<Field> columns;

  // Why a column is left out, or empty: "column v has the type variant".
  std::string problem;

  // Such a field is read as binary, and so cannot be written back.
  bool has_fixed = false;

  // By id, with shifted sources. A transform that Weir does not know is "void".
  std::map<int32_t, std::shared_ptr<const PartitionSpec>> specs;

  FieldValues defaults;
  std::shared_ptr<const NameMapping> name_mapping;  // Null if it has none.

  // Never throws for what a table may hold.
  static ForeignSchema Of(const TableMetadata& table);

  // The defaults, and the columns by whose identity the file is partitioned.
  FieldValues ValuesFor(const ForeignPartition& partition) const;

  // A data file as a scan of these columns skips it, by its statistics and its partition.
  DataFile Describe(const ForeignEntry& entry) const;
};

// The column that is or holds the field, with no other field in it, from the newest schema that has
// it. `id` is not shifted. Throws kInvalid.
Field PathToField(const TableMetadata& table, int32_t id);

}  // namespace weir::iceberg
