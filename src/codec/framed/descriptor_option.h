// The options of a table whose Protobuf records have no frame.
#pragma once

#include <string_view>

#include "codec/decoder.h"
#include "codec/schema_source.h"

namespace weir::codec {

inline constexpr std::string_view kDescriptorOption = "descriptor";
inline constexpr std::string_view kMessageOption = "message";

// Null if the table has none. Its root is the message. Thread-safe.
WriterSchemaPtr DescriptorOf(const FormatOptions& options);

// Throws kInvalid if `options` have a descriptor that does not compile, or a message without one.
void CheckDescriptor(const FormatOptions& options);

}  // namespace weir::codec
