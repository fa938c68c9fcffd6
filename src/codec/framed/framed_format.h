// The format of a plain table whose records are Avro, Protobuf or JSON with a schema. Each record
// is read with its own schema, whichever of the three that is. docs/registry.md describes it.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "codec/record_format.h"

namespace weir::codec {

inline bool HasSchemas(Format format) {
  return format == Format::kAvro || format == Format::kProtobuf || format == Format::kJsonSchema;
}

// The format that `value` gives a table, if its id resolves and its payload decodes.
std::optional<Format> FormatOfFramed(std::string_view value, const DecoderState& state,
                                     Version version);

std::unique_ptr<RecordFormat> MakeFramedFormat(RowTarget& target);

}  // namespace weir::codec
