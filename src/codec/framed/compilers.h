// Reads each language of schemas into shapes. All throw kInvalid, naming the fault.
#pragma once

#include <string_view>

#include "codec/framed/shape.h"

namespace weir::codec {

// How deep the text of a schema may nest its types.
inline constexpr size_t kMaxSchemaDepth = 128;

void CompileAvro(const SchemaText& schema, WriterSchema& out);
void CompileJsonSchema(const SchemaText& schema, WriterSchema& out);

// Each text is a .proto file, or a FileDescriptorProto in base64.
void CompileProtobuf(const SchemaText& schema, WriterSchema& out);

// For records that have no frame. `descriptor` is a .proto file, or a FileDescriptorSet in base64.
// The root is `message`, or if that is empty the first message of the last file.
WriterSchemaPtr CompileDescriptor(std::string_view descriptor, std::string_view message);

}  // namespace weir::codec
