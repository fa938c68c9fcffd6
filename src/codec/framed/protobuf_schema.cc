// Turns linked Protobuf descriptors into shapes.
#include <algorithm>
#include <array>
#include <map>

#include "base/error.h"
#include "codec/framed/compilers.h"
#include "codec/framed/protobuf_files.h"
#include "schema/type_map.h"

namespace weir::codec {
namespace {

namespace pb = google::protobuf;
using Kind = Shape::Kind;
using ProtoField = pb::FieldDescriptor;

// Of the file that a schema is, which has none of its own.
constexpr std::string_view kFileName = "default";

struct ProtoScalar {
  ProtoField::Type type;
  Encoding encoding;
  Meaning meaning;
  std::string_view sql;
};

constexpr auto kProtoScalars = std::to_array<ProtoScalar>({
    {ProtoField::TYPE_BOOL, Encoding::kVarint, Meaning::kBoolean, "BOOLEAN"},
    {ProtoField::TYPE_INT32, Encoding::kVarint, Meaning::kInt32, "INTEGER"},
    {ProtoField::TYPE_INT64, Encoding::kVarint, Meaning::kInt64, "BIGINT"},
    {ProtoField::TYPE_UINT32, Encoding::kVarint, Meaning::kUint32, "BIGINT"},
    {ProtoField::TYPE_UINT64, Encoding::kVarint, Meaning::kUint64, "UBIGINT"},
    {ProtoField::TYPE_SINT32, Encoding::kZigZag, Meaning::kInt32, "INTEGER"},
    {ProtoField::TYPE_SINT64, Encoding::kZigZag, Meaning::kInt64, "BIGINT"},
    {ProtoField::TYPE_SFIXED32, Encoding::kFixed32, Meaning::kInt32, "INTEGER"},
    {ProtoField::TYPE_SFIXED64, Encoding::kFixed64, Meaning::kInt64, "BIGINT"},
    {ProtoField::TYPE_FIXED32, Encoding::kFixed32, Meaning::kUint32, "BIGINT"},
    {ProtoField::TYPE_FIXED64, Encoding::kFixed64, Meaning::kUint64, "UBIGINT"},
    {ProtoField::TYPE_FLOAT, Encoding::kFixed32, Meaning::kFloat, "FLOAT"},
    {ProtoField::TYPE_DOUBLE, Encoding::kFixed64, Meaning::kDouble, "DOUBLE"},
    {ProtoField::TYPE_STRING, Encoding::kSized, Meaning::kText, "VARCHAR"},
    {ProtoField::TYPE_BYTES, Encoding::kSized, Meaning::kBytes, "BLOB"},
});

Kind KindOfMessage(const pb::Descriptor& message) {
  using enum pb::Descriptor::WellKnownType;
  const auto type = message.well_known_type();
  if (type >= WELLKNOWNTYPE_VALUE && type <= WELLKNOWNTYPE_STRUCT) return Kind::kAny;
  const bool wraps = type >= WELLKNOWNTYPE_DOUBLEVALUE && type <= WELLKNOWNTYPE_BOOLVALUE &&
                     message.field_count() == 1 && message.field(0)->message_type() == nullptr &&
                     !message.field(0)->is_repeated();
  return wraps ? Kind::kWrapper : Kind::kRecord;
}

// Messages are filled from a queue, since a chain of them may be longer than a stack allows.
class ProtoShapes {
 public:
  explicit ProtoShapes(WriterSchema& out) : out_(out) {}

  // Confluent's Java serializer, which registers text, leaves the entries of maps out of its count.
  WriterSchema::Declaration Declare(const pb::Descriptor& message, bool counts_entries) {
    WriterSchema::Declaration declaration{OfMessage(message)};
    for (int i = 0; i < message.nested_type_count(); ++i) {
      const pb::Descriptor& nested = *message.nested_type(i);
      if (nested.options().map_entry() && !counts_entries) continue;
      declaration.nested.push_back(Declare(nested, counts_entries));
    }
    return declaration;
  }

  const Shape* OfMessage(const pb::Descriptor& message) {
    const auto [entry, is_new] = shapes_.try_emplace(&message);
    if (is_new) {
      entry->second = &out_.Add({.kind = KindOfMessage(message),
                                 .name = std::string(message.full_name()),
                                 .map_entry = message.options().map_entry()});
      unfilled_.push_back(&message);
    }
    return entry->second;
  }

  void Finish() {
    while (!unfilled_.empty()) {
      const pb::Descriptor* message = unfilled_.back();
      unfilled_.pop_back();
      for (int i = 0; i < message->field_count(); ++i) {
        if (message->field(i)->type() == ProtoField::TYPE_GROUP) continue;
        shapes_.at(message)->members.push_back(MemberFor(*message->field(i)));
      }
    }
  }

 private:
  Shape::Member MemberFor(const ProtoField& field) {
    Shape::Member member{
        .name = std::string(field.name()),
        .shape = field.is_map() ? OfMap(*field.message_type()) : OfValue(field),
        .number = static_cast<uint32_t>(field.number()),
        .presence = field.has_presence() ? Presence::kIfSet : Presence::kUnlessZero,
        .packed = field.is_packed(),
        .required = field.is_required()};
    if (const auto* oneof = field.real_containing_oneof()) member.oneof = oneof->name();
    if (field.is_repeated() && !field.is_map()) {
      member.shape = &out_.Add({.kind = Kind::kList, .members = {{"element", member.shape}}});
    }
    return member;
  }

  const Shape* OfMap(const pb::Descriptor& entry) {
    Shape map{.kind = Kind::kMap};
    for (const ProtoField* field : {entry.map_key(), entry.map_value()}) {
      map.members.push_back({.name = std::string(field->name()),
                             .shape = OfValue(*field),
                             .number = static_cast<uint32_t>(field->number()),
                             .presence = Presence::kAlways});
    }
    return &out_.Add(std::move(map));
  }

  const Shape* OfValue(const ProtoField& field) {
    if (field.enum_type() != nullptr) return OfEnum(*field.enum_type());
    const pb::Descriptor* message = field.message_type();
    if (message == nullptr) {
      const auto* scalar = std::ranges::find(kProtoScalars, field.type(), &ProtoScalar::type);
      return OfScalar(field.type_name(), {scalar->encoding, scalar->meaning},
                      StoredType(scalar->sql));
    }
    if (message->is_placeholder()) {
      return OfScalar(message->full_name(), {Encoding::kSized, Meaning::kBytes},
                      {TypeKind::kBinary});
    }
    if (message->well_known_type() != pb::Descriptor::WELLKNOWNTYPE_TIMESTAMP) {
      return OfMessage(*message);
    }
    return OfScalar(message->full_name(), {Encoding::kTimestampMessage, Meaning::kTime, 0, 9},
                    {TypeKind::kTimestampTz});
  }

  // Of the names that share a number, the first counts.
  const Shape* OfEnum(const pb::EnumDescriptor& type) {
    const auto [entry, is_new] = shapes_.try_emplace(&type);
    if (!is_new) return entry->second;
    std::map<int32_t, std::string> names;
    for (int i = 0; i < type.value_count() && !type.is_placeholder(); ++i) {
      names.emplace(type.value(i)->number(), type.value(i)->name());
    }
    Scalar scalar{Encoding::kVarint, Meaning::kEnum};
    for (const auto& [number, name] : names) scalar.labels.push_back({number, name});
    return entry->second = OfScalar(type.full_name(), std::move(scalar), {TypeKind::kString});
  }

  Shape* OfScalar(std::string_view name, Scalar scalar, Type column) {
    return &out_.Add({.kind = Kind::kScalar,
                      .name = std::string(name),
                      .scalar = std::move(scalar),
                      .column = std::move(column)});
  }

  WriterSchema& out_;
  std::map<const void*, Shape*> shapes_;  // By descriptor.
  std::vector<const pb::Descriptor*> unfilled_;
};

const pb::FileDescriptor& AddDescriptor(std::string_view descriptor, ProtoFiles& files) {
  const std::optional<std::string> bytes = DescriptorIn(descriptor);
  if (!bytes) return files.Add(ParseProtoFile(descriptor), kFileName);
  pb::FileDescriptorSet set;
  if (!set.ParseFromString(*bytes) || set.file().empty()) {
    throw Error(ErrorKind::kInvalid, "it is neither a .proto file nor a descriptor set in base64");
  }
  const pb::FileDescriptor* last = nullptr;
  for (const pb::FileDescriptorProto& file : set.file()) last = &files.Add(file, file.name());
  return *last;
}

}  // namespace

void CompileProtobuf(const SchemaText& schema, WriterSchema& out) {
  ProtoFiles files;
  for (const SchemaText::Import& import : schema.imports) {
    files.Add(ParseProtoFile(import.text), import.name);
  }
  const pb::FileDescriptor& file = files.Add(ParseProtoFile(schema.text), kFileName);
  const bool is_text = !DescriptorIn(schema.text);
  ProtoShapes shapes(out);
  for (int i = 0; i < file.message_type_count(); ++i) {
    out.messages.push_back(shapes.Declare(*file.message_type(i), !is_text));
  }
  shapes.Finish();
  if (!out.messages.empty()) out.root = out.messages[0].shape;
  out.package = file.package();
  out.source = is_text ? schema.text : file.DebugString();
  pb::FileDescriptorProto linked;
  file.CopyTo(&linked);
  out.descriptor = linked.SerializeAsString();
}

WriterSchemaPtr CompileDescriptor(std::string_view descriptor, std::string_view message) {
  if (descriptor.size() > kMaxSchemaBytes) {
    throw Error(ErrorKind::kInvalid, "it has more than {} bytes", kMaxSchemaBytes);
  }
  ProtoFiles files;
  const pb::FileDescriptor& file = AddDescriptor(descriptor, files);
  const pb::Descriptor* root = files.pool().FindMessageTypeByName(message);
  if (root == nullptr) root = file.FindMessageTypeByName(message);
  if (message.empty() && file.message_type_count() > 0) root = file.message_type(0);
  if (root == nullptr) throw Error(ErrorKind::kInvalid, "it has no message \"{:.200}\"", message);
  auto compiled = std::make_shared<WriterSchema>();
  compiled->type = SchemaType::kProtobuf;
  ProtoShapes shapes(*compiled);
  compiled->root = shapes.OfMessage(*root);
  shapes.Finish();
  compiled->MarkRecursion();
  return compiled;
}

}  // namespace weir::codec
