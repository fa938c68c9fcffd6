// Reads Debezium's change events, as Kafka Connect's JSON converter writes them.
#include <algorithm>

#include "codec/change_readers.h"
#include "codec/connect_values.h"

namespace weir::codec {
namespace {

bool Has(JsonValue object, std::string_view key) {
  return MemberOf<JsonValue>(object, key).has_value();
}

// A heartbeat, the boundary of a transaction, or a change of schema.
bool IsAboutNoRow(JsonValue event) {
  if (Has(event, "ddl") ||
      (Has(event, "status") && Has(event, "id") && Has(event, "event_count"))) {
    return true;
  }
  const simdjson::dom::object members = event.get_object().value_unsafe();
  for (const auto member : members) {
    if (!member.key.starts_with("ts_")) return false;
  }
  return members.size() > 0;
}

bool IsOfTable(JsonValue event, std::string_view wanted) {
  const std::optional<JsonValue> source = MemberOf<JsonValue>(event, "source");
  if (wanted.empty() || !source) return true;
  const std::string_view table = TextOf(*source, "table");
  return NamesTable(wanted, TextOf(*source, "db"), table) ||
         NamesTable(wanted, TextOf(*source, "schema"), table);
}

class DebeziumReader : public ChangeReader {
 public:
  explicit DebeziumReader(DecoderState& state) : state_(state), values_(state.base64_decimals) {}

  void Read(const Record& record, const char* readable_end, ChangePlan& plan) override {
    plan_ = &plan;
    schema_ = nullptr;
    const std::optional<JsonNode> event =
        record.value ? Unwrap(*record.value, readable_end) : std::nullopt;
    if (!event) return ReadTombstone();
    const std::string_view op = TextOf(event->value, "op");
    if (op == "m" || (op.empty() && IsAboutNoRow(event->value))) return;
    if (!IsOfTable(event->value, plan.rules().source_table)) return;
    if (op == "c" || op == "r" || op == "u") return ReadWrite(*event, op == "u");
    if (op == "d") return ReadDelete(*event, record.headers);
    if (op == "t") RefuseTruncation();
    throw Error(ErrorKind::kInvalid,
                "the value is not a Debezium change event, whose op is c, r, u, d, t or m; for "
                "plain or flattened rows, create the table WITH (format = 'json')");
  }

 private:
  // The event, less any envelope. Nothing for a tombstone.
  std::optional<JsonNode> Unwrap(std::string_view value, const char* readable_end) {
    if (const std::optional<JsonNode> event = UnwrapAsBefore(value)) return event;
    if (value == "null") return std::nullopt;
    const std::optional<JsonValue> object = parser_.ParseObject(value, readable_end);
    if (!object) throw Error(ErrorKind::kInvalid, "{}", parser_.fault());
    const JsonNode root = JsonNode::Root(*object, value);
    if (!Has(*object, "payload") || Has(*object, "op")) return root;
    const JsonNode payload = *root.Find("payload");
    if (payload.value.is_null()) return std::nullopt;
    if (!payload.value.is_object()) return root;
    const std::optional<JsonNode> schema = root.Find("schema");
    if (!schema || !schema->value.is_object()) return payload;
    known_start_.clear();
    known_schema_ = ConnectType::Parse(schema->value);
    schema_ = &known_schema_;
    if (IsEnvelope(*object) && schema->text.data() < payload.text.data()) {
      known_start_.assign(value.data(), payload.text.data());
    }
    return payload;
  }

  // The schema is most of a record and seldom changes, so one that has not is not parsed again.
  std::optional<JsonNode> UnwrapAsBefore(std::string_view value) {
    if (known_start_.empty() || !value.starts_with(known_start_)) return std::nullopt;
    shortened_.assign(R"({"":)").append(value.substr(known_start_.size()));
    const auto object = parser_.ParseObject(shortened_, shortened_.data() + shortened_.size());
    if (!object || object->get_object().value_unsafe().size() != 1) return std::nullopt;
    const std::optional<JsonNode> payload = JsonNode::Root(*object, shortened_).Find("");
    if (!payload->value.is_object()) return std::nullopt;
    schema_ = &known_schema_;
    return payload;
  }

  void ReadWrite(const JsonNode& event, bool is_update) {
    if (!MemberOf<simdjson::dom::object>(event.value, "after")) {
      throw Error(ErrorKind::kInvalid,
                  "the event writes a row, but its \"after\" is not an object");
    }
    lacks_values_ = false;
    Image after = ImageNamed(event, "after", Part::kWhole);
    const bool is_partial = lacks_values_;
    Complete(after, false);
    const Image before = is_update ? ImageNamed(event, "before", Part::kIdentity) : Image();
    const bool moved = plan_->KeyChanged(before, after);
    if (moved) plan_->Delete(before);
    plan_->Write(moved || is_partial ? ChangeKind::kPatch : ChangeKind::kUpsert, after);
  }

  void ReadDelete(const JsonNode& event, const std::vector<Header>& headers) {
    Image before = ImageNamed(event, "before", Part::kIdentity);
    Complete(before, true);
    plan_->Delete(before);
    const std::optional<JsonValue> source = MemberOf<JsonValue>(event.value, "source");
    if (source && TextOf(*source, "connector") == "postgresql") FollowToNewKey(before, headers);
  }

  // Debezium spells a change of key as a delete, a tombstone and a create, which lacks unchanged
  // large values. So the delete, whose header has the new key, moves the row there for the create
  // to update.
  void FollowToNewKey(const Image& before, const std::vector<Header>& headers) {
    const auto header = std::ranges::find(headers, "__debezium.newkey", &Header::key);
    if (header == headers.end() || !header->value || plan_->edits().empty()) return;
    const std::optional<JsonValue> object =
        header_parser_.ParseObject(*header->value, header->value->end());
    if (!object) return;
    JsonNode key = JsonNode::Root(*object, *header->value);
    if (IsEnvelope(*object)) key = *key.Find("payload");
    if (!key.value.is_object()) return;
    const Image moved =
        Rewrite(key, schema_ != nullptr ? schema_->Find("before") : nullptr, Part::kIdentity);
    if (plan_->KeyChanged(before, moved)) plan_->Write(ChangeKind::kPatch, moved);
  }

  // One whose Kafka key is not the table's key can only repeat the delete before it.
  // It follows a delete, which a sequence may have found to be late. Having none, it would undo
  // that.
  void ReadTombstone() {
    if (!plan_->rules().sequence.empty()) return;
    Image row;
    Complete(row, true);
    if (plan_->NamesKey(row)) plan_->Delete(row);
  }

  void Complete(Image& row, bool with_sequence) {
    plan_->Complete(row, with_sequence, [&](const JsonNode& key, std::optional<JsonValue> schema) {
      if (!schema || !schema->is_object()) return Rewrite(key, nullptr, Part::kIdentity);
      const ConnectType wire = ConnectType::Parse(*schema);
      AddColumns(wire, Part::kIdentity);
      return Rewrite(key, &wire, Part::kIdentity);
    });
  }

  Image ImageNamed(const JsonNode& event, std::string_view name, Part part) {
    const std::optional<JsonNode> row = event.Find(name);
    if (!row || !row->value.is_object()) return {};
    const ConnectType* wire = schema_ != nullptr ? schema_->Find(name) : nullptr;
    if (wire != nullptr) AddColumns(*wire, Part::kWhole);
    return Rewrite(*row, wire, part);
  }

  void AddColumns(const ConnectType& row, Part part) {
    if (!state_.infers) return;
    for (const ConnectType& field : row.children) {
      if (plan_->columns().Find(field.field) != nullptr) continue;
      if (state_.dropped_keys.contains({FieldId(), std::string(field.field)})) continue;
      if (part == Part::kWhole || plan_->Identifies(field.field))
        plan_->AddColumn(field.ToColumn());
    }
  }

  Image Rewrite(const JsonNode& row, const ConnectType* wire, Part part) {
    Image image;
    image.reserve(row.value.get_object().value_unsafe().size());
    size_t index = 0;
    row.ForEachMember([&](std::string_view key, const JsonNode& node) {
      const ConnectType* its_wire = wire != nullptr ? wire->Find(key, index++) : nullptr;
      if (part == Part::kIdentity && !plan_->Identifies(key)) return;
      const FieldNode* column = plan_->columns().Find(key);
      if (column == nullptr && !state_.infers) return;
      if (IsUnavailable(node.value)) {
        lacks_values_ = true;
      } else {
        image.push_back({key, RewriteValue(key, node, its_wire, column)});
      }
    });
    return image;
  }

  std::string_view RewriteValue(std::string_view key, const JsonNode& node, const ConnectType* wire,
                                const FieldNode* column) try {
    rewritten_.clear();
    values_.Rewrite(node, wire, column, rewritten_);
    return rewritten_ == node.text ? node.text : plan_->Keep(rewritten_);
  } catch (const Error& error) {
    throw Error(ErrorKind::kInvalid, "column {} {}", Excerpt(key), error.what());
  }

  const DecoderState& state_;
  ConnectValues values_;
  JsonParser parser_;
  JsonParser header_parser_;
  std::string shortened_;
  std::string rewritten_;

  // The last envelope's schema, and its record up to the payload.
  ConnectType known_schema_;
  std::string known_start_;

  // Of the record in hand.
  ChangePlan* plan_ = nullptr;
  const ConnectType* schema_ = nullptr;
  bool lacks_values_ = false;
};

}  // namespace

std::unique_ptr<ChangeReader> MakeDebeziumReader(DecoderState& state) {
  return std::make_unique<DebeziumReader>(state);
}

}  // namespace weir::codec
