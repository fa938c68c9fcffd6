// Reads Canal's flat messages: rows of one MySQL table that one statement changed, all as text.
#include <algorithm>
#include <map>

#include "codec/change_readers.h"
#include "codec/mysql_types.h"

namespace weir::codec {
namespace {

std::vector<JsonNode> RowsOf(const JsonNode& message, std::string_view name) {
  std::vector<JsonNode> rows;
  const std::optional<JsonNode> list = message.Find(name);
  if (!list || list->value.is_null()) return rows;
  if (list->value.is_array())
    list->ForEachElement([&](const JsonNode& row) { rows.push_back(row); });
  const auto is_row = [](const JsonNode& row) { return row.value.is_object(); };
  if (list->value.is_array() && std::ranges::all_of(rows, is_row)) return rows;
  throw Error(ErrorKind::kInvalid, "the message's \"{}\" is not a list of objects: {}", name,
              Excerpt(list->text));
}

// DDL, or a statement that MySQL logged as text.
bool IsCanalNotice(JsonValue message) {
  const std::optional<bool> is_ddl = MemberOf<bool>(message, "isDdl");
  return is_ddl && (*is_ddl || !MemberOf<simdjson::dom::array>(message, "data"));
}

class CanalReader : public ChangeReader {
 public:
  explicit CanalReader(DecoderState& state) : state_(state) {}

  void Read(const Record& record, const char* readable_end, ChangePlan& plan) override {
    if (!record.value) return;
    plan_ = &plan;
    const std::optional<JsonValue> object = parser_.ParseObject(*record.value, readable_end);
    if (!object) throw Error(ErrorKind::kInvalid, "{}", parser_.fault());
    const JsonNode message = JsonNode::Root(*object, *record.value);
    const std::string_view type = TextOf(*object, "type");
    if (type == "TRUNCATE" && IsOfTable(*object, {})) RefuseTruncation();
    const bool has_rows = type == "INSERT" || type == "UPDATE" || type == "DELETE";
    if (!has_rows && IsCanalNotice(*object)) return;
    if (!has_rows) {
      throw Error(ErrorKind::kInvalid,
                  "the value is not a Canal flat message whose type is INSERT, UPDATE or DELETE; "
                  "for plain rows, create the table WITH (format = 'json')");
    }
    const std::vector<JsonNode> rows = RowsOf(message, "data");
    if (!IsOfTable(*object, rows)) return;
    if (rows.empty()) throw Error(ErrorKind::kInvalid, "the message has no rows in \"data\"");
    LearnTypes(message);
    if (type == "UPDATE") return ReadUpdates(rows, RowsOf(message, "old"));
    for (const JsonNode& row : rows) {
      if (type == "INSERT") {
        plan.Write(ChangeKind::kUpsert, Rewrite(row, Part::kWhole));
      } else {
        plan.Delete(Rewrite(row, Part::kIdentity));
      }
    }
  }

 private:
  bool IsOfTable(JsonValue message, const std::vector<JsonNode>& rows) {
    const std::string_view database = TextOf(message, "database");
    const std::string_view table = TextOf(message, "table");
    const std::string& wanted = plan_->rules().source_table;
    if (!wanted.empty()) return NamesTable(wanted, database, table);
    const std::string name = fmt::format("{}.{}", database, table);
    if (state_.upstream_table.empty() && !rows.empty() && plan_->NamesKey(ImageOf(rows[0]))) {
      state_.upstream_table = name;
    }
    return state_.upstream_table == name;
  }

  // Every message repeats the types, which seldom change.
  void LearnTypes(const JsonNode& message) {
    const std::optional<JsonNode> names = message.Find("mysqlType");
    const std::optional<JsonNode> numbers = message.Find("sqlType");
    std::string text = fmt::format("{} {}", names ? names->text : "", numbers ? numbers->text : "");
    if (text == types_text_) return;
    types_text_ = std::move(text);
    std::map<std::string_view, std::pair<std::string_view, std::optional<int64_t>>> described;
    const auto each = [](const std::optional<JsonNode>& object, const auto& visit) {
      if (object && object->value.is_object()) object->ForEachMember(visit);
    };
    each(names, [&](std::string_view key, const JsonNode& name) {
      if (name.value.is_string()) described[key].first = name.value.get_string().value_unsafe();
    });
    each(numbers, [&](std::string_view key, const JsonNode& number) {
      if (number.value.is_int64()) described[key].second = number.value.get_int64().value_unsafe();
    });
    types_.clear();
    for (const auto& [key, type] : described)
      types_.emplace(key, MysqlType::Parse(type.first, type.second));
  }

  // `old` has, for each row, the earlier values of the columns that changed.
  void ReadUpdates(const std::vector<JsonNode>& rows, const std::vector<JsonNode>& old) {
    if (!old.empty() && old.size() != rows.size()) {
      throw Error(ErrorKind::kInvalid, "the message has {} rows in \"data\", but {} in \"old\"",
                  rows.size(), old.size());
    }
    for (size_t i = 0; i < rows.size(); ++i) {
      const Image after = Rewrite(rows[i], Part::kWhole);
      Image before = old.empty() ? Image() : Rewrite(old[i], Part::kIdentity);
      if (!before.empty()) before.insert(before.begin(), after.begin(), after.end());
      const bool moved = plan_->KeyChanged(before, after);
      if (moved) plan_->Delete(before);
      plan_->Write(moved ? ChangeKind::kPatch : ChangeKind::kUpsert, after);
    }
  }

  Image Rewrite(const JsonNode& row, Part part) {
    Image image;
    row.ForEachMember([&](std::string_view key, const JsonNode& node) {
      const FieldNode* column = plan_->columns().Find(key);
      if (column == nullptr && !state_.infers) return;
      const auto found = types_.find(key);
      const MysqlType& type = found != types_.end() ? found->second : untyped_;
      if (column == nullptr && found != types_.end()) {
        plan_->AddColumn({.name = std::string(key), .type = type.type});
      }
      if (part == Part::kIdentity && !plan_->Identifies(key)) return;
      image.push_back({key, RewriteValue(key, node, type,
                                         column != nullptr ? column->field->type : type.type)});
    });
    return image;
  }

  std::string_view RewriteValue(std::string_view key, const JsonNode& node, const MysqlType& type,
                                const Type& column) try {
    if (!node.value.is_string()) return node.text;
    std::optional<std::string> json =
        type.Rewrite(node.value.get_string().value_unsafe(), column, value_parser_);
    return json ? plan_->Keep(std::move(*json)) : node.text;
  } catch (const Error& error) {
    throw Error(ErrorKind::kInvalid, "column {} {}", Excerpt(key), error.what());
  }

  DecoderState& state_;
  JsonParser parser_;
  JsonParser value_parser_;
  ChangePlan* plan_ = nullptr;

  // Those of the last message, and the JSON that they were read from.
  std::map<std::string, MysqlType, std::less<>> types_;
  std::string types_text_;
  const MysqlType untyped_;
};

}  // namespace

std::unique_ptr<ChangeReader> MakeCanalReader(DecoderState& state) {
  return std::make_unique<CanalReader>(state);
}

}  // namespace weir::codec
