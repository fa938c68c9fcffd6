// Carries a decoder's state over a change of its table's columns or format.
//
// A renamed field is still fed by the key that fed it, and by its new name too. A dropped field's
// key stays in the residual from then on, until a field is given that name.
#pragma once

#include "codec/decoder.h"
#include "schema/schema_change.h"

namespace weir::codec {

// The state keeps a layout for each change that drops or rewrites a field, or changes the format.
inline constexpr size_t kMaxEarlierLayouts = 1000;

// These throw as ApplyChange() does.
DecoderState Evolve(DecoderState state, const SchemaChange& change);

// The columns stay, except a raw table's `value`. Such a table then infers new ones, unless it is
// CSV, whose columns must be added.
DecoderState Reformat(DecoderState state, Format format);

}  // namespace weir::codec
