#include "iceberg/foreign/avro_schema.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include "base/error.h"

namespace weir::iceberg {
namespace {

using nlohmann::json;
using AvroNodePtr = std::shared_ptr<const AvroNode>;

// A manifest's own schema is about eight deep.
constexpr int kMaxAvroDepth = 64;

constexpr int32_t kPartitionFieldId = 102;

[[noreturn]] void RefuseAvroSchema(std::string_view why) {
  throw Error(ErrorKind::kInvalid, "its Avro schema {}", why);
}

// A name is known only once its type is complete, so no type can contain itself.
class AvroSchemaParser {
 public:
  AvroNodePtr Parse(const json& source, bool keep_json = false) {
    if (source.is_string()) return Named(source.get<std::string>());
    AvroNode node = source.is_array() ? Union(source) : Complex(source);
    for (const AvroNode::Child& child : node.children) {
      node.height = std::max(node.height, child.node->height + 1);
    }
    if (node.height > kMaxAvroDepth) RefuseAvroSchema("nests too deeply");
    if (keep_json) node.json = source.dump();
    auto parsed = std::make_shared<const AvroNode>(std::move(node));
    if (source.contains("name")) named_[Unqualified(source.at("name"))] = parsed;
    return parsed;
  }

 private:
  using enum AvroNode::Kind;

  static std::string Unqualified(const std::string& name) {
    return name.substr(name.rfind('.') + 1);
  }

  AvroNodePtr Named(const std::string& name) const {
    static const std::map<std::string, AvroNode::Kind> kPrimitives = {
        {"null", kNull},   {"boolean", kBoolean}, {"int", kInt},     {"long", kLong},
        {"float", kFloat}, {"double", kDouble},   {"bytes", kBytes}, {"string", kBytes}};
    if (const auto found = kPrimitives.find(name); found != kPrimitives.end()) {
      return std::make_shared<const AvroNode>(
          AvroNode{.kind = found->second, .takes_bytes = found->second != kNull});
    }
    const auto found = named_.find(Unqualified(name));
    if (found == named_.end()) RefuseAvroSchema("names a type that it has not defined");
    return found->second;
  }

  AvroNode Union(const json& branches) {
    AvroNode node{.kind = kUnion};
    for (const json& branch : branches) node.children.push_back({.node = Parse(branch)});
    return node;
  }

  AvroNode Complex(const json& source) {
    const json& type = source.at("type");
    AvroNode node;
    if (type == "record") {
      node = Record(source.at("fields"));
    } else if (type == "array") {
      node = {.kind = kArray, .children = {{.node = Parse(source.at("items"))}}};
      if (!node.children[0].node->takes_bytes) RefuseAvroSchema("has an array of nothing");
    } else if (type == "map") {
      node = {.kind = kMap, .children = {{.node = Parse(source.at("values"))}}};
    } else if (type == "fixed") {
      node = {.kind = kFixed, .size = source.at("size").get<size_t>()};
      node.takes_bytes = node.size > 0;
    } else {
      node = type == "enum" ? AvroNode{.kind = kInt} : *Parse(type);
    }
    node.logical_type = source.value("logicalType", node.logical_type);
    return node;
  }

  AvroNode Record(const json& fields) {
    AvroNode node{.kind = kRecord, .takes_bytes = false};
    for (const json& field : fields) {
      const int32_t id = field.value("field-id", -1);
      node.children.push_back({id, Parse(field.at("type"), id == kPartitionFieldId)});
      node.takes_bytes |= node.children.back().node->takes_bytes;
    }
    return node;
  }

  std::map<std::string, AvroNodePtr> named_;
};

}  // namespace

std::shared_ptr<const AvroNode> AvroNode::Parse(std::string_view text) {
  const auto limit_depth = [](int depth, nlohmann::json::parse_event_t, const nlohmann::json&) {
    if (depth > kMaxAvroDepth) RefuseAvroSchema("nests too deeply");
    return true;
  };
  try {
    return AvroSchemaParser().Parse(nlohmann::json::parse(text, limit_depth));
  } catch (const nlohmann::json::exception&) {
    RefuseAvroSchema("is malformed");
  }
}

const AvroNode& AvroNode::Resolve(AvroReader& in) const {
  if (kind != Kind::kUnion) return *this;
  const int64_t branch = in.Long();
  if (branch < 0 || branch >= std::ssize(children)) {
    throw Error(ErrorKind::kInvalid, "no union has branch {}", branch);
  }
  return children[branch].node->Resolve(in);
}

void AvroNode::Require(Kind wanted) const {
  if (kind != wanted) RefuseAvroSchema("gives a field another type than Iceberg does");
}

int64_t AvroNode::ReadInteger(AvroReader& in) const {
  if (kind != Kind::kInt) Require(Kind::kLong);
  return in.Long();
}

std::string_view AvroNode::ReadBytes(AvroReader& in) const {
  if (kind == Kind::kFixed) return in.Fixed(size);
  Require(Kind::kBytes);
  return in.Bytes();
}

void AvroNode::Skip(AvroReader& in) const {
  if (!takes_bytes) return;
  const auto skip = [&](const Child& child) { child.node->Resolve(in).Skip(in); };
  switch (kind) {
    case Kind::kBoolean:
      in.Fixed(1);
      return;
    case Kind::kInt:
    case Kind::kLong:
      in.Long();
      return;
    case Kind::kFloat:
    case Kind::kDouble:
      in.Fixed(kind == Kind::kFloat ? sizeof(float) : sizeof(double));
      return;
    case Kind::kRecord:
      std::ranges::for_each(children, skip);
      return;
    case Kind::kArray:
    case Kind::kMap:
      return in.Array([&] {
        if (kind == Kind::kMap) in.Bytes();
        skip(children[0]);
      });
    default:
      ReadBytes(in);
  }
}

}  // namespace weir::iceberg
