#include "codec/framed/json_filler.h"

#include <algorithm>

#include "base/error.h"
#include "codec/json_node.h"
#include "codec/scalar_text.h"

namespace weir::codec {
namespace {

using Op = PlanNode::Op;

[[noreturn]] void RefuseJson(const PlanNode& node, std::string_view json) {
  throw Error(ErrorKind::kInvalid, "column {} is {}, but the value is {}", node.path,
              ToSql(node.column->type), Excerpt(json));
}

// Returns the cell.
std::string FillScalar(const PlanNode& node, std::string_view text, size_t slot) {
  const Type& type = node.column->type;
  std::string cell;
  if (type.nested() || !ReadScalar(type, text, 0, cell).fits) RefuseJson(node, text);
  node.builder->SetCell(slot, cell);
  return cell;
}

void FillNode(const PlanNode& node, const JsonNode& json, size_t slot, RowFiller& row) {
  if (json.value.is_null()) return;
  if (node.op == Op::kScalar || node.op == Op::kOpaque) {
    const bool unquotes = json.value.is_string() && node.column->type.logical != "JSON";
    FillScalar(node, unquotes ? json.value.get_string().value_unsafe() : json.text, slot);
    return;
  }
  if (node.op == Op::kList ? !json.value.is_array() : !json.value.is_object()) {
    RefuseJson(node, json.text);
  }
  node.builder->SetPresent(slot);
  if (node.op == Op::kList) {
    return json.ForEachElement([&](const JsonNode& element) {
      FillNode(node.children[0], element, row.AddElement(node, slot), row);
    });
  }
  std::set<std::string> keys;
  json.ForEachMember([&](std::string_view key, const JsonNode& value) {
    if (node.op == Op::kMap) {
      const size_t entry = row.AddElement(node, slot);
      if (!keys.insert(FillScalar(node.children[0], key, entry)).second)
        RefuseJson(node, json.text);
      return FillNode(node.children[1], value, entry, row);
    }
    const auto child = std::ranges::find_if(
        node.children, [&](const PlanNode& field) { return field.member->name == key; });
    if (child == node.children.end()) return;
    child->builder->Truncate(slot);
    FillNode(*child, value, slot, row);
  });
  if (node.op == Op::kRecord) row.CheckRequired(node, slot);
}

}  // namespace

void FillFromJson(const PlanNode& node, std::string_view json, size_t slot, JsonParser& parser,
                  RowFiller& row) {
  if (!parser.ParseValue(json, json.end())) throw Error(ErrorKind::kInvalid, "{}", parser.fault());
  if (node.builder == nullptr) return;

  // Tokens can be found only within an object.
  row.json.assign(R"({"":)").append(json).append("}");
  const auto object = parser.ParseObject(row.json, row.json.data() + row.json.size());
  if (!object) throw Error(ErrorKind::kInvalid, "{}", parser.fault());
  FillNode(node, JsonNode::Root(*object, row.json).Find("").value(), slot, row);
}

}  // namespace weir::codec
