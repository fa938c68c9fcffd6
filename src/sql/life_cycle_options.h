// The table options that say how long records and rows are kept, and how the watermark moves.
#pragma once

#include <array>
#include <string_view>

#include "table/definitions.h"

namespace weir::sql {

inline constexpr auto kLifeCycleOptions = std::to_array<std::string_view>(
    {"history_retention", "lake_freshness", "queue_retention", "retention", "watermark",
     "watermark_delay", "watermark_idle"});

void SetLifeCycleOption(table::TableDefinition& definition, std::string_view name,
                        std::string_view value);

// Once all are set. Throws for those that contradict each other or the table.
void CheckLifeCycleOptions(const table::TableDefinition& definition);

}  // namespace weir::sql
