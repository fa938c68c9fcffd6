#include "codec/inference.h"

#include <fmt/format.h>

#include <algorithm>

#include "codec/column_names.h"
#include "codec/inferred_notes.h"
#include "codec/time_text.h"

namespace weir::codec {
namespace {

using enum TypeKind;

// The decoder's state keeps each key whole.
constexpr size_t kMaxKeyBytes = 1024;

constexpr std::string_view kElement = "element";
constexpr std::string_view kRest = "_rest";

// Kept free for the fields that close objects.
constexpr size_t kSpareFields = 16;

const Type& JsonType() {
  static const Type kJson{.kind = kString, .logical = "JSON"};
  return kJson;
}

TypeKind KindOf(JsonValue value) {
  switch (value.type()) {
    case JsonKind::OBJECT:
      return kStruct;
    case JsonKind::ARRAY:
      return kList;
    case JsonKind::BOOL:
      return kBoolean;
    case JsonKind::DOUBLE:
      return kDouble;
    case JsonKind::STRING:
      return ParseInstant(value.get_string().value_unsafe(), 0) ? kTimestampTz : kString;
    default:
      return kLong;
  }
}

TypeKind Wider(TypeKind kind) {
  if (kind == kLong) return kDouble;
  return kind == kTimestampTz ? kString : kind;
}

void WidenField(Field& field, DecoderState& state, FieldId& last) {
  if (auto key = state.keys.extract(field.id)) state.keys[last + 1] = std::move(key.mapped());
  field.former_ids.push_back(field.id);
  field.id = ++last;
  field.type.kind = Wider(field.type.kind);
  if (field.type.kind != kStruct) return;
  VisitFields(field.type.children, [&](const Field& gone) { state.keys.erase(gone.id); });
  field.type = JsonType();
  field.stated = true;
}

}  // namespace

bool NeedsColumn(JsonValue value, size_t depth) {
  if (value.is_null()) return false;
  if (depth > kMaxNesting) return true;
  if (simdjson::dom::object object; value.get(object) == simdjson::SUCCESS) {
    for (const auto member : object) {
      if (NeedsColumn(member.value, depth + 1)) return true;
    }
    return false;
  }
  if (simdjson::dom::array array; value.get(array) == simdjson::SUCCESS) {
    for (const JsonValue element : array) {
      if (NeedsColumn(element, depth + 1)) return true;
    }
    return false;
  }
  return true;
}

bool Growth::AddField(FieldId parent, size_t depth, std::string_view key, JsonValue value) {
  Draft& added = added_[parent];
  const size_t count_before = field_count_;
  const size_t keys_before = added.children.size();
  out_of_room_ = false;
  if (MergeChild(added, depth, key, value)) return true;
  if (!out_of_room_) return false;
  const auto entry = added.index_of.find(key);
  if (entry->second < added.children.size()) {
    Draft& draft = added.children[entry->second];
    // One that is large by itself, or that earlier members have brought, becomes JSON.
    if (entry->second < keys_before || CountDescendants(draft) > *max_keys_) {
      MakeJson(draft);
      return true;
    }
    added.children.pop_back();
  }
  added.index_of.erase(entry);
  field_count_ = count_before;
  if (added.children.empty()) added_.erase(parent);
  return false;
}

size_t Growth::CountWith(FieldId parent, std::string_view key) const {
  const auto added = added_.find(parent);
  if (added == added_.end()) return 1;
  return added->second.children.size() + (added->second.index_of.contains(key) ? 0 : 1);
}

bool Growth::Close(FieldId parent) {
  if (!closed_.insert(parent).second || ++field_count_ <= kMaxFields) return true;
  Refuse(kRest, fmt::format("would give the table more than {} fields", kMaxFields));
  return false;
}

size_t Growth::CountDescendants(const Draft& draft) {
  size_t count = draft.children.size();
  for (const Draft& child : draft.children) count += CountDescendants(child);
  return count;
}

void Growth::MakeJson(Draft& draft) {
  field_count_ -= CountDescendants(draft);
  draft = {.key = draft.key, .kind = kString, .known = &JsonType()};
}

bool Growth::AddColumn(const Field& column) { return AddKnown(added_[kRoot], 1, column); }

void Growth::Refuse(std::string_view key, std::string_view problem) {
  fault_ = fmt::format(
      "the field \"{}\" {}; to store such records, declare the table's columns, and take what "
      "varies as JSON or MAP",
      Excerpt(key), problem);
}

// Null if a new one would pass a limit.
Growth::Draft* Growth::Child(Draft& parent, size_t depth, std::string_view key) {
  const auto [entry, is_new] = parent.index_of.try_emplace(key, parent.children.size());
  if (!is_new) return &parent.children[entry->second];
  const std::string_view named = parent.kind == kList ? parent.key : key;
  if (depth > kMaxNesting) {
    Refuse(named, fmt::format("nests more than {} levels deep", kMaxNesting));
  } else if (field_count_ + (max_keys_ ? kSpareFields : 0) >= kMaxFields) {
    out_of_room_ = max_keys_.has_value();
    Refuse(named, fmt::format("would give the table more than {} fields", kMaxFields));
  } else if (key.size() > kMaxKeyBytes) {
    Refuse(named, fmt::format("has a key of more than {} bytes", kMaxKeyBytes));
  } else {
    ++field_count_;
    return &parent.children.emplace_back(Draft{.key = named});
  }
  return nullptr;
}

bool Growth::AddKnown(Draft& parent, size_t depth, const Field& field) {
  Draft* draft = Child(parent, depth, field.name);
  if (draft == nullptr) return false;
  if (draft->known != nullptr) return true;
  draft->kind = field.type.kind;
  draft->known = &field.type;
  return std::ranges::all_of(
      field.type.children, [&](const Field& child) { return AddKnown(*draft, depth + 1, child); });
}

bool Growth::MergeChild(Draft& parent, size_t depth, std::string_view key, JsonValue value) {
  Draft* draft = Child(parent, depth, key);
  return draft != nullptr && Merge(*draft, depth, value);
}

bool Growth::Merge(Draft& draft, size_t depth, JsonValue value) {
  const TypeKind kind = KindOf(value);
  if (!draft.kind || Wider(*draft.kind) == kind) draft.kind = kind;
  if (draft.kind != kind) return true;
  if (kind == kStruct) return MergeMembers(draft, depth, value.get_object().value_unsafe());
  if (simdjson::dom::array array; value.get(array) == simdjson::SUCCESS) {
    for (const JsonValue element : array) {
      if (NeedsColumn(element, depth + 1) && !MergeChild(draft, depth + 1, kElement, element)) {
        return false;
      }
    }
  }
  return true;
}

bool Growth::MergeMembers(Draft& draft, size_t depth, simdjson::dom::object object) {
  // Of a repeated key the last value counts. Collecting stops where a limit is certain to.
  std::vector<simdjson::dom::key_value_pair> members;
  std::map<std::string_view, size_t> index_of;
  for (const auto member : object) {
    if (!NeedsColumn(member.value, depth + 1)) continue;
    const auto [entry, is_new] = index_of.try_emplace(member.key, members.size());
    if (is_new) members.push_back(member);
    members[entry->second].value = member.value;
    if (members.size() > kMaxFields) break;
  }
  for (const auto& member : members) {
    if (members.size() > max_keys_.value_or(SIZE_MAX) ||
        (draft.children.size() == max_keys_ && !draft.index_of.contains(member.key))) {
      MakeJson(draft);
      return true;
    }
    if (!MergeChild(draft, depth + 1, member.key, member.value)) return false;
  }
  return true;
}

DecoderState Growth::ApplyTo(DecoderState state) const {
  std::vector<Field> columns = state.layout.schema->columns();
  FieldId last = state.layout.schema->last_id();
  NoteInferred(last + 1, state);
  Grow(kRoot, columns, state, last);
  state.layout.schema = std::make_shared<const Schema>(std::move(columns), last);
  return state;
}

void Growth::Grow(FieldId parent, std::vector<Field>& fields, DecoderState& state,
                  FieldId& last) const {
  for (Field& field : fields) {
    if (widened_.contains(field.id)) {
      WidenField(field, state, last);
    } else if (field.type.nested()) {
      Grow(field.id, field.type.children, state, last);
    }
  }
  if (const auto added = added_.find(parent); added != added_.end()) {
    Append(added->second, parent == kRoot, fields, state, last);
  }
  if (!closed_.contains(parent)) return;
  const std::string name = NameFields({&kRest, 1}, fields, parent == kRoot).front();
  fields.push_back({.id = ++last, .name = name, .type = JsonType(), .stated = true});
  NoteRestField(parent, last, state);
}

void Growth::Append(const Draft& parent, bool top_level, std::vector<Field>& fields,
                    DecoderState& state, FieldId& last) const {
  std::vector<std::string_view> keys;
  keys.reserve(parent.children.size());
  for (const Draft& draft : parent.children) {
    keys.push_back(parent.kind == kList ? kElement : draft.key);
  }
  const std::vector<std::string> names = NameFields(keys, fields, top_level);
  for (size_t i = 0; i < keys.size(); ++i) {
    const Draft& draft = parent.children[i];
    Field& field = fields.emplace_back(Field{++last, names[i], {draft.kind.value()}});
    if (draft.known != nullptr && !field.type.nested()) field.type = *draft.known;
    field.required = parent.kind == kMap && i == 0;
    field.stated = draft.known == &JsonType();
    if (field.name != keys[i]) state.keys[field.id] = keys[i];
    // Rows carry only their schema, and need the key when their struct widens to JSON.
    if (field.name != keys[i] && max_keys_ && !top_level) field.aliases = {std::string(keys[i])};
    if (field.type.nested()) Append(draft, false, field.type.children, state, last);
  }
}

}  // namespace weir::codec
