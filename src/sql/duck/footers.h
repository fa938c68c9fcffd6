// Keeps the parsed footers of the files that were read last.
//
// A sorted file has hundreds of row groups, and parsing their statistics takes far longer than
// reading the few that a selective query needs.
#pragma once

#include <functional>
#include <string>

#include "iceberg/data_file.h"
#include "sql/duck/library.h"

namespace weir::sql::duck {

// Once, before any scan.
void KeepFooters(duckdb::DatabaseInstance& database, size_t limit_bytes);

// Calls `open`, which makes DuckDB's reader for `file` under `lent_path`.
void OpenWithKeptFooter(ClientContext& context, const iceberg::DataFile& file,
                        const std::string& lent_path, const std::function<void()>& open);

}  // namespace weir::sql::duck
