// Schemas by id, and the bytes of Avro and Protobuf, for tests.
#pragma once

#include <map>
#include <string>

#include "base/bytes.h"
#include "codec/schema_source.h"
#include "decoded_table.h"

namespace weir::codec {

class TestSchemas final : public SchemaSource {
 public:
  // Returns the frame of its records: for Protobuf, of the first message's.
  std::string Add(SchemaType type, std::string text, Version since = {}) {
    const SchemaId id(static_cast<int32_t>(schemas_.size()) + 1);
    schemas_[id] = {since, CompileSchema({type, std::move(text)})};
    std::string frame(1, '\0');
    ByteWriter(frame).Fixed<int32_t>(id.value());
    return type == SchemaType::kProtobuf ? frame + '\0' : frame;
  }

  WriterSchemaPtr Find(SchemaId id, Version version) const override {
    const auto found = schemas_.find(id);
    return found != schemas_.end() && found->second.first <= version ? found->second.second
                                                                     : nullptr;
  }

 private:
  std::map<SchemaId, std::pair<Version, WriterSchemaPtr>> schemas_;
};

struct FramedTable {
  explicit FramedTable(DecoderState state = DecoderState::Initial(Format::kUndecided, nullptr))
      : table([&] {
          state.schemas = schemas;
          return state;
        }()) {}
  explicit FramedTable(std::vector<Field> declared, FormatOptions options = {})
      : FramedTable(DecoderState::Initial(Format::kAvro, Schema::Declare(std::move(declared)),
                                          std::move(options))) {}

  // Of a record with these fields.
  std::string Avro(std::string_view fields) const {
    return schemas->Add(SchemaType::kAvro,
                        R"({"type":"record","name":"R","fields":[)" + std::string(fields) + "]}");
  }
  std::string Proto(std::string_view types) const {
    return schemas->Add(SchemaType::kProtobuf, "syntax = \"proto3\"; " + std::string(types));
  }

  std::shared_ptr<TestSchemas> schemas = std::make_shared<TestSchemas>();
  DecodedTable table;
};

inline std::string Varint(uint64_t value) {
  std::string bytes;
  ByteWriter(bytes).Varint(value);
  return bytes;
}

inline std::string AvroLong(int64_t value) {
  std::string bytes;
  ByteWriter(bytes).ZigZag(value);
  return bytes;
}

inline std::string AvroText(std::string_view text) {
  return AvroLong(std::ssize(text)) + std::string(text);
}

template <typename T>
std::string Little(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

inline std::string ProtoNumber(uint32_t field, uint64_t value) {
  return Varint(uint64_t{field} << 3U) + Varint(value);
}

inline std::string ProtoBytes(uint32_t field, std::string_view bytes) {
  return Varint((uint64_t{field} << 3U) | 2U) + Varint(bytes.size()) + std::string(bytes);
}

}  // namespace weir::codec
