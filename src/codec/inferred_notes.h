// What a decoder's state remembers of the fields that JSON records have added.
#pragma once

#include <optional>

#include "codec/decoder.h"

namespace weir::codec {

// Fields from this id on have their types from values, unless they are `stated`: all do in a table
// that infers its columns, and in another those that `schema_evolution` added. Nothing if none has.
std::optional<FieldId> FirstInferredId(const DecoderState& state);
void NoteInferred(FieldId id, DecoderState& state);

// The JSON field that takes the further members of an object with too many keys. It may have been
// dropped since.
std::optional<FieldId> RestFieldOf(FieldId object, const DecoderState& state);
void NoteRestField(FieldId object, FieldId rest, DecoderState& state);

}  // namespace weir::codec
