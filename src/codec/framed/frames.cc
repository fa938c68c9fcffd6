#include "codec/framed/frames.h"

#include "base/error.h"
#include "codec/framed/avro.h"
#include "codec/framed/protobuf.h"

namespace weir::codec {
namespace {

// Their count, then the indexes. None stands for the first message.
const Shape* FollowIndexes(const WriterSchema& schema, WireInput& in) {
  const Shape* message = schema.root;
  const std::vector<WriterSchema::Declaration>* scope = &schema.messages;
  for (int64_t left = in.ZigZag(); left != 0 && message != nullptr; --left) {
    const auto index = static_cast<uint64_t>(in.ZigZag());
    if (left < 0 || index >= scope->size()) return nullptr;
    message = (*scope)[index].shape;
    scope = &(*scope)[index].nested;
  }
  return message;
}

// Confluent's serializers write a value of the schema "bytes" without its length.
const Shape* RootOfAvro(const Shape& root) {
  static const Shape kBareBytes{.kind = Shape::Kind::kScalar,
                                .scalar = {Encoding::kRest, Meaning::kBytes},
                                .column = {TypeKind::kBinary}};
  return root.name == "bytes" && root.scalar.meaning == Meaning::kBytes ? &kBareBytes : &root;
}

}  // namespace

bool Frame::Resolves(std::string_view bytes, const DecoderState& state, Version version) {
  const std::optional<SchemaId> id = FramedId(bytes);
  return id && state.schemas && state.schemas->Find(*id, version);
}

Frame Frame::Of(std::string_view value, const DecoderState& state, Version version) {
  const std::optional<SchemaId> id = FramedId(value);
  if (!id) {
    if (const WriterSchemaPtr bare =
            value.starts_with('\0') ? nullptr : DescriptorOf(state.options)) {
      return {.schema = bare, .shape = bare->root};
    }
    throw Error(ErrorKind::kInvalid,
                "the value does not start with a zero byte and a schema's id; send it with a "
                "registry's serializer, or give the table a descriptor for bare Protobuf");
  }
  Frame frame{std::string(value.substr(0, kFrameBytes)),
              state.schemas ? state.schemas->Find(*id, version) : nullptr};
  if (frame.schema == nullptr) {
    throw Error(ErrorKind::kInvalid,
                "the registry had no schema with the id {} when the record came; register "
                "schemas with the registry that this server uses",
                *id);
  }
  frame.shape = frame.schema->root;
  if (frame.schema->type == SchemaType::kAvro) frame.shape = RootOfAvro(*frame.shape);
  if (frame.schema->type != SchemaType::kProtobuf) return frame;
  bool odd = false;
  WireInput in(value.substr(kFrameBytes), odd);
  frame.shape = in.done() ? nullptr : FollowIndexes(*frame.schema, in);
  if (frame.shape == nullptr) {
    throw Error(ErrorKind::kInvalid, "the value's frame names no message of schema {}", *id);
  }
  frame.bytes.assign(value.data(), in.at());
  return frame;
}

void Frame::ToJson(std::string_view value, JsonParser& parser, std::string& json) const {
  const std::string_view payload = value.substr(bytes.size());
  const size_t max_bytes = MaxExpandedBytes(payload.size());
  json.clear();
  if (schema->type == SchemaType::kProtobuf)
    return ProtobufToJson(*shape, payload, max_bytes, json);
  if (schema->type == SchemaType::kJson) {
    if (!parser.ParseValue(payload, payload.end())) {
      throw Error(ErrorKind::kInvalid, "{}", parser.fault());
    }
    json = payload;
    return;
  }
  bool odd = false;
  WireInput in(payload, odd);
  AvroToJson(*shape, in, max_bytes, json);
  in.RequireDone();
}

std::string Frame::Blame(std::string_view fault) const {
  const std::optional<SchemaId> id = FramedId(bytes);
  if (!id) return fmt::format("read as {}: {}", shape->name, fault);
  return fmt::format("read with schema {}: {}", *id, fault);
}

}  // namespace weir::codec
