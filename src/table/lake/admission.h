// Checks the files that an engine's commit names, before the log takes it.
//
// Everything here throws kInvalid, naming the file.
#pragma once

#include <functional>
#include <string>

#include "table/lake/lake_state.h"
#include "table/lake/locations.h"

namespace weir::table {

// Of the snapshots and statistics that `next` has and `base`, which may be null, has not.
void AdmitNewFiles(Store& store, const Locations& locations, const iceberg::TableMetadata* base,
                   const iceberg::TableMetadata& next);

// Counts are answered from manifests, so a Parquet file must have the rows that its entry says.
void RequireRowCount(const iceberg::ForeignParquet& file, const iceberg::ForeignEntry& entry);

// Runs `work`, which reads files that a request has named: damage to them is the request's fault.
void BlamingTheRequest(const std::function<void()>& work);

}  // namespace weir::table
