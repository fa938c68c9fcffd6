// Carries rows over to a schema in which some of their fields have been widened.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "codec/column_view.h"
#include "codec/decoder.h"

namespace weir::codec {

// For each field of `from` that `to` has widened, the field that took its place.
std::map<FieldId, const Field*> FindWidened(const Schema& from, const Schema& to);

// Calls `visit` with the field of each BIGINT in the row that no double holds.
void VisitInexact(const std::vector<ColumnView>& columns, int64_t slot,
                  const std::function<void(const Field&)>& visit);

}  // namespace weir::codec
