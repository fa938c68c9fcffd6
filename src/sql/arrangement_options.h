// The table options that say how rows are laid out in files, and PARTITIONED BY.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "sql/table_options.h"
#include "table/files/arrangement.h"

namespace weir::sql {

inline constexpr auto kArrangementOptions =
    std::to_array<std::string_view>({"sort_by", "bloom_filter", "daily_tags"});

// After the table's columns and its watermark are set.
void SetArrangementOptions(table::TableDefinition& definition, const TableOptions& options);

// `schema` is null if the columns are yet to be inferred.
iceberg::PartitionSpec DefinePartitions(const std::vector<PartitionTerm>& terms,
                                        const SchemaPtr& schema);

// As `sort_by` takes it.
std::string SortByText(const table::SortOrder& order);

}  // namespace weir::sql
