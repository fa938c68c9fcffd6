// Gathers what one record asks of an inferred schema, and makes the schema that gives it.
//
// Fields are only ever appended, and a widened one keeps its name and place. A struct widens to
// JSON.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "codec/decoder.h"
#include "codec/json_parser.h"

namespace weir::codec {

// Whether a field at `depth` that has this value needs a column: null, {} and [] tell no type, nor
// does what holds only them. True also of what nests too deeply, so that Growth refuses it.
bool NeedsColumn(JsonValue value, size_t depth);

// The record outlives it.
class Growth {
 public:
  // The parent of the table's columns.
  static constexpr FieldId kRoot{0};

  // A new object with more than `max_keys` becomes one JSON field.
  explicit Growth(size_t existing_fields, std::optional<size_t> max_keys = std::nullopt)
      : field_count_(existing_fields), max_keys_(max_keys) {}

  bool empty() const { return added_.empty() && widened_.empty() && closed_.empty(); }

  // The value needs a column. False if that would pass a limit, which fault() then names.
  bool AddField(FieldId parent, size_t depth, std::string_view key, JsonValue value);

  // After AddField() failed under `max_keys`: whether it was only for the number of fields. The
  // growth is then as it was before.
  bool out_of_room() const { return out_of_room_; }

  // How many fields `parent` gains if it gets one for `key` too.
  size_t CountWith(FieldId parent, std::string_view key) const;

  // Gives `parent` one last field, for the members that have no other. False if there is no room.
  bool Close(FieldId parent);

  // As AddField(), for a column whose type is known. It and its fields are named by their JSON
  // keys, and it outlives the growth.
  bool AddColumn(const Field& column);

  const std::string& fault() const { return fault_; }

  void Widen(FieldId id) { widened_.insert(id); }

  DecoderState ApplyTo(DecoderState state) const;

 private:
  // A field to be. Where values disagree it has the first one's type, and the others will not fit.
  struct Draft {
    std::string_view key;
    std::optional<TypeKind> kind;
    const Type* known = nullptr;
    std::vector<Draft> children;
    std::map<std::string_view, size_t> index_of;
  };

  static size_t CountDescendants(const Draft& draft);
  void MakeJson(Draft& draft);
  Draft* Child(Draft& parent, size_t depth, std::string_view key);
  bool AddKnown(Draft& parent, size_t depth, const Field& field);
  bool MergeChild(Draft& parent, size_t depth, std::string_view key, JsonValue value);
  bool Merge(Draft& draft, size_t depth, JsonValue value);
  bool MergeMembers(Draft& draft, size_t depth, simdjson::dom::object object);
  void Refuse(std::string_view key, std::string_view problem);

  void Grow(FieldId parent, std::vector<Field>& fields, DecoderState& state, FieldId& last) const;
  void Append(const Draft& parent, bool top_level, std::vector<Field>& fields, DecoderState& state,
              FieldId& last) const;

  size_t field_count_;
  std::optional<size_t> max_keys_;
  bool out_of_room_ = false;
  std::set<FieldId> closed_;
  std::map<FieldId, Draft> added_;  // By parent.
  std::set<FieldId> widened_;
  std::string fault_;
};

}  // namespace weir::codec
