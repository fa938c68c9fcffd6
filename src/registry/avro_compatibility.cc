// Avro's schema resolution.
#include <algorithm>
#include <map>

#include "registry/shape_pairs.h"

namespace weir::registry {
namespace {

using codec::Shape;
using Kind = Shape::Kind;

std::string_view SimpleName(std::string_view name) { return name.substr(name.rfind('.') + 1); }

bool IsNamedType(const Shape& shape) {
  return shape.kind == Kind::kRecord || shape.scalar.meaning == codec::Meaning::kEnum ||
         shape.scalar.encoding == codec::Encoding::kFixedSize;
}

bool Promotes(std::string_view from, std::string_view to) {
  if (from == "int" && to == "long") return true;
  if (from == "int" || from == "long") return to == "float" || to == "double";
  return (from == "float" && to == "double") || (from == "string" && to == "bytes") ||
         (from == "bytes" && to == "string");
}

// By kind and name alone.
bool Resolves(const Shape& reader, const Shape& writer) {
  if (!IsNamedType(reader) || !IsNamedType(writer)) {
    return !IsNamedType(reader) && !IsNamedType(writer) &&
           (reader.name == writer.name || Promotes(writer.name, reader.name));
  }
  return reader.kind == writer.kind && reader.scalar.encoding == writer.scalar.encoding &&
         (SimpleName(reader.name) == SimpleName(writer.name) ||
          std::ranges::count(reader.aliases, writer.name) > 0);
}

// Null if it has none for the writer's type.
const Shape* BranchFor(const Shape& reader, const Shape& writer) {
  if (reader.kind != Kind::kUnion) return Resolves(reader, writer) ? &reader : nullptr;
  const Shape* found = nullptr;
  for (const Shape::Member& branch : reader.members) {
    if (!Resolves(*branch.shape, writer)) continue;
    if (found == nullptr || branch.shape->name == writer.name) found = branch.shape;
  }
  return found;
}

void CompareRecords(const Shape& reader, const Shape& writer, ShapePairs& pairs) {
  std::map<std::string_view, const Shape*> written;
  for (const Shape::Member& field : writer.members) written.emplace(field.name, field.shape);
  for (const Shape::Member& field : reader.members) {
    auto found = written.find(field.name);
    for (const std::string& alias : field.aliases) {
      if (found == written.end()) found = written.find(alias);
    }
    const std::string place = fmt::format("{}.{}", reader.name, field.name);
    if (found != written.end()) {
      pairs.Add(field.shape, found->second, place);
    } else if (!field.has_default) {
      pairs.Fault(place, "the reader's field has no default, and the writer lacks it");
    }
  }
}

void CompareScalars(const Shape& reader, const Shape& writer, ShapePairs& pairs) {
  if (reader.scalar.size != writer.scalar.size) pairs.Fault(reader.name, "its size differs");
  if (reader.has_default) return;
  std::set<std::string_view> symbols;
  for (const auto& label : reader.scalar.labels) symbols.insert(label.name);
  for (const auto& label : writer.scalar.labels) {
    if (symbols.contains(label.name)) continue;
    pairs.Fault(reader.name,
                fmt::format("the reader lacks the symbol {}, and has no default", label.name));
  }
}

void CompareAvro(const ShapePairs::Pair& pair, ShapePairs& pairs) {
  const Shape& writer = *pair.writer;
  if (writer.kind == Kind::kUnion) {
    for (const auto& branch : writer.members) pairs.Add(pair.reader, branch.shape, pair.place);
    return;
  }
  const Shape* reader = BranchFor(*pair.reader, writer);
  if (reader == nullptr) {
    pairs.Fault(pair.place, fmt::format("the reader's {} cannot take the writer's {}",
                                        pair.reader->name, writer.name));
  } else if (writer.kind == Kind::kRecord) {
    CompareRecords(*reader, writer, pairs);
  } else if (writer.kind == Kind::kScalar) {
    CompareScalars(*reader, writer, pairs);
  } else if (writer.kind != Kind::kNull) {
    pairs.Add(reader->members.back().shape, writer.members.back().shape, pair.place);
  }
}

}  // namespace

Faults CheckAvro(const codec::WriterSchema& reader, const codec::WriterSchema& writer) {
  ShapePairs pairs;
  pairs.Add(reader.root, writer.root, "the schema");
  while (const auto pair = pairs.Next()) CompareAvro(*pair, pairs);
  return pairs.faults();
}

}  // namespace weir::registry
