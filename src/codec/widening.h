// Carries rows over to a schema in which some of their fields have been dropped or widened.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "codec/column_view.h"
#include "codec/decoder.h"

namespace weir::codec {

// The one of `later` that is `field` or took its place. Null if it was dropped.
const Field* FindSuccessor(const std::vector<Field>& later, const Field& field);

// Whether every residual of `from` prints its record under `to` as it is.
bool KeepsResiduals(const Schema& from, const Schema& to);

// For each field of `from` that has a new id in `to`, the field that took its place.
std::map<FieldId, const Field*> FindWidened(const Schema& from, const Schema& to);

// Calls `visit` with the field of each BIGINT in the row that no double holds.
void VisitInexact(const std::vector<ColumnView>& columns, int64_t slot,
                  const std::function<void(const Field&)>& visit);

}  // namespace weir::codec
