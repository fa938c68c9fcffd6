// Reads records that are rows: an object is an upsert unless its `__op` says otherwise, and a null
// value is a delete.
#include <algorithm>

#include "codec/change_readers.h"

namespace weir::codec {
namespace {

constexpr std::string_view kOp = "__op";

// Most records are this, and go to their columns as they are.
bool IsPlainUpsert(simdjson::dom::object object, const std::vector<const FieldNode*>& key) {
  for (const auto member : object) {
    if (member.key == kOp) return false;
  }
  return std::ranges::all_of(key, [&](const FieldNode* column) {
    return column != nullptr && object[column->key].error() == simdjson::SUCCESS;
  });
}

// As changes() spells it, or as Debezium does when it flattens its events.
std::optional<ChangeKind> ChangeKindOf(const std::optional<JsonNode>& op) {
  if (!op || op->value.is_null()) return ChangeKind::kUpsert;
  const std::string_view name = op->value.is_string() ? op->value.get_string().value_unsafe() : "";
  if (name == "-U") return std::nullopt;
  if (name == "-D" || name == "d") return ChangeKind::kDelete;
  if (name == "+I" || name == "+U" || name == "c" || name == "r" || name == "u") {
    return ChangeKind::kUpsert;
  }
  throw Error(ErrorKind::kInvalid,
              "__op is {}; send +I, +U, c, r or u for an upsert, -D or d for a delete, or -U",
              Excerpt(op->text));
}

class JsonReader : public ChangeReader {
 public:
  void Read(const Record& record, const char* readable_end, ChangePlan& plan) override {
    if (!record.value) return Plan(ChangeKind::kDelete, {}, plan);
    const std::optional<JsonValue> object = parser_.ParseObject(*record.value, readable_end);
    if (!object) throw Error(ErrorKind::kInvalid, "{}", parser_.fault());
    if (IsPlainUpsert(object->get_object().value_unsafe(), plan.columns().key())) {
      return plan.Add({.row = *record.value, .parsed = object});
    }
    const JsonNode root = JsonNode::Root(*object, *record.value);
    const std::optional<JsonNode> op = root.Find(kOp);
    const std::optional<ChangeKind> kind = ChangeKindOf(op);
    if (!kind) return;
    Image row = ImageOf(root);
    if (op) {  // A row of changes() may come with its system columns.
      std::erase_if(row, [](const Member& member) {
        return member.key.starts_with("__") &&
               (member.key == kOp || IsSystemColumnName(member.key));
      });
    }
    Plan(*kind, std::move(row), plan);
  }

 private:
  static void Plan(ChangeKind kind, Image row, ChangePlan& plan) {
    plan.Complete(row, kind == ChangeKind::kDelete);
    if (kind == ChangeKind::kDelete) return plan.Delete(row);
    plan.Write(kind, row);
  }

  JsonParser parser_;
};

}  // namespace

std::unique_ptr<ChangeReader> MakeJsonReader() { return std::make_unique<JsonReader>(); }

}  // namespace weir::codec
