// Sets one column from a JSON value, where no residual is wanted: for a key, or a value that is no
// object.
#pragma once

#include <string_view>

#include "codec/framed/row_filler.h"
#include "codec/json_parser.h"

namespace weir::codec {

// Throws kInvalid with the reason for `t$errors`.
void FillFromJson(const PlanNode& node, std::string_view json, size_t slot, JsonParser& parser,
                  RowFiller& row);

}  // namespace weir::codec
