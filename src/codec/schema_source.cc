#include "codec/schema_source.h"

#include <array>

#include "base/error.h"
#include "codec/framed/compilers.h"

namespace weir::codec {
namespace {

constexpr auto kSchemaTypeNames = std::to_array<std::string_view>({"AVRO", "PROTOBUF", "JSON"});

}  // namespace

std::string_view NameOf(SchemaType type) { return kSchemaTypeNames.at(static_cast<size_t>(type)); }

std::optional<SchemaType> SchemaTypeNamed(std::string_view name) {
  for (size_t i = 0; i < kSchemaTypeNames.size(); ++i) {
    if (kSchemaTypeNames[i] == name) return static_cast<SchemaType>(i);
  }
  return std::nullopt;
}

WriterSchemaPtr CompileSchema(const SchemaText& schema) {
  size_t bytes = schema.text.size();
  for (const SchemaText::Import& import : schema.imports) bytes += import.text.size();
  if (bytes > kMaxSchemaBytes || schema.imports.size() > kMaxSchemaImports) {
    throw Error(ErrorKind::kInvalid,
                "a schema may refer to {} others, and have {} bytes together with them",
                kMaxSchemaImports, kMaxSchemaBytes);
  }
  auto compiled = std::make_shared<WriterSchema>();
  compiled->type = schema.type;
  if (schema.type == SchemaType::kAvro) CompileAvro(schema, *compiled);
  if (schema.type == SchemaType::kProtobuf) CompileProtobuf(schema, *compiled);
  if (schema.type == SchemaType::kJson) CompileJsonSchema(schema, *compiled);
  compiled->MarkRecursion();
  return compiled;
}

}  // namespace weir::codec
