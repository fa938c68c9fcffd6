// The schemas that registry-framed records name: a zero byte, a schema's id, then the payload.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/ids.h"
#include "base/units.h"

namespace weir::codec {

using SchemaId = StrongInt<struct SchemaIdTag, int32_t>;

inline constexpr size_t kFrameBytes = 5;

// Nothing if `bytes` do not start as a framed key or value does.
inline std::optional<SchemaId> FramedId(std::string_view bytes) {
  if (bytes.size() < kFrameBytes || bytes[0] != 0) return std::nullopt;
  const auto id = LoadBigEndian<int32_t>(bytes.data() + 1);
  return id > 0 ? std::optional(SchemaId(id)) : std::nullopt;
}

enum class SchemaType { kAvro, kProtobuf, kJson };

// "AVRO", "PROTOBUF", "JSON".
std::string_view NameOf(SchemaType type);
std::optional<SchemaType> SchemaTypeNamed(std::string_view name);

// Stated limits, on a schema together with all that it refers to.
inline constexpr size_t kMaxSchemaBytes = 4_MiB;
inline constexpr size_t kMaxSchemaImports = 256;

struct SchemaText {
  struct Import {
    std::string name;
    std::string text;
  };

  SchemaType type = SchemaType::kAvro;
  std::string text;

  // All that it refers to, directly or not, each after those that it refers to itself.
  std::vector<Import> imports;
};

struct WriterSchema;  // See codec/framed/shape.h.
using WriterSchemaPtr = std::shared_ptr<const WriterSchema>;

// Throws kInvalid, naming the fault.
WriterSchemaPtr CompileSchema(const SchemaText& schema);

// Thread-safe.
class SchemaSource {
 public:
  virtual ~SchemaSource() = default;

  // Null unless the log had the schema by `version`, so the answer never changes. Throws kInvalid
  // for one that does not compile.
  virtual WriterSchemaPtr Find(SchemaId id, Version version) const = 0;
};

}  // namespace weir::codec
