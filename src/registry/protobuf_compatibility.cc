// Messages are compared by name within their packages, and their fields by number.
#include <map>

#include "registry/shape_pairs.h"

namespace weir::registry {
namespace {

using codec::Encoding;
using codec::Meaning;
using codec::Shape;
using codec::WriterSchema;
using Kind = Shape::Kind;
using ByNumber = std::map<uint32_t, const Shape::Member*>;

ByNumber FieldsByNumber(const Shape& message) {
  ByNumber fields;
  for (const Shape::Member& field : message.members) fields.emplace(field.number, &field);
  return fields;
}

std::string_view LocalName(const Shape& type, const WriterSchema& schema) {
  const std::string_view name = type.name;
  return name.starts_with(schema.package + ".") ? name.substr(schema.package.size() + 1) : name;
}

void CollectMessages(const std::vector<WriterSchema::Declaration>& declared,
                     const WriterSchema& schema, std::map<std::string_view, const Shape*>& found) {
  for (const WriterSchema::Declaration& message : declared) {
    found.emplace(LocalName(*message.shape, schema), message.shape);
    CollectMessages(message.nested, schema, found);
  }
}

const Shape* ElementOf(const Shape* type) {
  return type->kind == Kind::kList ? type->members[0].shape : type;
}

bool IsReal(const Shape& type) {
  return type.scalar.meaning == Meaning::kFloat || type.scalar.meaning == Meaning::kDouble;
}

class ProtobufCheck {
 public:
  ProtobufCheck(const WriterSchema& reader, const WriterSchema& writer)
      : reader_(reader), writer_(writer) {}

  Faults Run() {
    std::map<std::string_view, const Shape*> read;
    std::map<std::string_view, const Shape*> written;
    CollectMessages(reader_.messages, reader_, read);
    CollectMessages(writer_.messages, writer_, written);
    for (const auto& [name, message] : written) {
      if (const auto found = read.find(name); found != read.end()) {
        pairs_.Add(found->second, message, std::string(name));
      } else if (!message->map_entry) {
        pairs_.Fault(name, "the reader lacks this message");
      }
    }
    while (const auto pair = pairs_.Next()) CompareMessages(*pair);
    return pairs_.faults();
  }

 private:
  void CompareMessages(const ShapePairs::Pair& pair) {
    const ByNumber read = FieldsByNumber(*pair.reader);
    const ByNumber written = FieldsByNumber(*pair.writer);
    std::set<std::string_view> readers_oneofs;
    for (const auto& [number, field] : read) {
      if (!field->oneof.empty()) readers_oneofs.insert(field->oneof);
      if (!field->required || written.contains(number)) continue;
      pairs_.Fault(pair.place + "." + field->name, "it is required, and the writer lacks it");
    }
    std::map<std::string_view, const Shape::Member*> first_in_oneof;  // As the writer has it.
    for (const auto& [number, field] : written) {
      const std::string place = pair.place + "." + field->name;
      const auto found = read.find(number);
      if (found == read.end()) {
        if (field->required) pairs_.Fault(place, "it is required, and the reader lacks it");
        if (readers_oneofs.contains(field->oneof))
          pairs_.Fault(place, "the reader's oneof lacks it");
        continue;
      }
      CompareTypes(*found->second->shape, *field->shape, place);
      if (found->second->oneof.empty()) continue;
      const Shape::Member* first =
          first_in_oneof.emplace(found->second->oneof, field).first->second;
      if (first != field && (field->oneof.empty() || field->oneof != first->oneof)) {
        pairs_.Fault(place, fmt::format("the reader has it in a oneof with {}, and the writer may "
                                        "set both",
                                        first->name));
      }
    }
  }

  void CompareTypes(const Shape& reader_field, const Shape& writer_field,
                    const std::string& place) {
    const Shape& reader = *ElementOf(&reader_field);
    const Shape& writer = *ElementOf(&writer_field);
    const bool is_number =
        writer.kind == Kind::kScalar && writer.scalar.encoding < Encoding::kSized;
    if (reader.kind != writer.kind || !IsSameOnWire(reader, writer)) {
      pairs_.Fault(place, fmt::format("the reader's {} cannot take the writer's {}", reader.name,
                                      writer.name));
    } else if (is_number && reader_field.kind != writer_field.kind) {
      pairs_.Fault(place, "it is a number that only one of them repeats");
    } else if (writer.kind == Kind::kMap) {
      for (size_t i = 0; i < writer.members.size(); ++i) {
        CompareTypes(*reader.members[i].shape, *writer.members[i].shape, place);
      }
    } else if (writer.kind == Kind::kRecord) {
      pairs_.Add(&reader, &writer, std::string(LocalName(writer, writer_)));
    }
  }

  bool IsSameOnWire(const Shape& reader, const Shape& writer) const {
    if (writer.kind != Kind::kScalar) {
      return reader.name == writer.name || LocalName(reader, reader_) == LocalName(writer, writer_);
    }
    return reader.scalar.encoding == writer.scalar.encoding && IsReal(reader) == IsReal(writer);
  }

  const WriterSchema& reader_;
  const WriterSchema& writer_;
  ShapePairs pairs_;
};

}  // namespace

Faults CheckProtobuf(const WriterSchema& reader, const WriterSchema& writer) {
  return ProtobufCheck(reader, writer).Run();
}

}  // namespace weir::registry
