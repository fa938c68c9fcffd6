#include "codec/field_tree.h"

#include <bit>

#include "base/text.h"
#include "codec/inferred_notes.h"
#include "codec/scalar_text.h"

namespace weir::codec {

void FieldNode::Plant(const DecoderState& state, std::vector<ColumnBuilder>& columns) {
  AddChildren(state.layout.schema->columns(), columns, state);
}

void FieldNode::AddChildren(const std::vector<Field>& fields, std::vector<ColumnBuilder>& columns,
                            const DecoderState& state) {
  children = std::vector<FieldNode>(fields.size());
  if (fields.empty()) return;
  shortcuts_.resize(std::bit_ceil(8 * fields.size()));
  by_key_.reserve(fields.size());
  const std::optional<FieldId> first_inferred = FirstInferredId(state);
  const std::optional<FieldId> rest_id = RestFieldOf(id, state);
  closed = rest_id.has_value();
  for (size_t i = 0; i < fields.size(); ++i) {
    FieldNode& child = children[i];
    const Type& type = fields[i].type;
    const auto renamed = state.keys.find(fields[i].id);
    child.id = fields[i].id;
    child.kind = type.kind;
    child.quoted = IsQuoted(type);
    child.plain = type.logical.empty();
    child.fixed = child.stated = fields[i].stated;
    child.inferred = first_inferred && child.id >= *first_inferred && !child.stated;
    child.order_bit = OrderWatch::BitOf(i);
    child.key = renamed == state.keys.end() ? fields[i].name : renamed->second;
    child.column = &columns[i];
    child.field = &fields[i];
    child.parent = this;
    child.depth = depth + 1;
    child.AddChildren(type.children, columns[i].children(), state);

    if (fields[i].required) required.push_back(&child);
    if (kind != TypeKind::kStruct) element_bytes += columns[i].SlotBytes();
    if (child.id == rest_id) {
      rest = &child;
      continue;
    }
    if (by_key_.emplace(child.key, &child).second) shortcuts_[ShortcutOf(child.key)] = &child;
    if (!state.infers) by_folded_key_.emplace(FoldCase(child.key), &child);
  }
  for (FieldNode& child : children) {
    if (&child == rest) continue;
    for (const std::string& alias : child.field->aliases) {
      by_key_.emplace(alias, &child);
      if (!state.infers) by_folded_key_.emplace(FoldCase(alias), &child);
    }
  }
}

// Has no branch on the key's length, which is hard to predict when keys come in any order.
inline size_t FieldNode::ShortcutOf(std::string_view wanted) const {
  if (wanted.empty()) return 0;
  const size_t last = wanted.size() - 1;
  uint64_t sample = last;
  for (const size_t at : {size_t{0}, last / 2, last - (last > 0 ? 1 : 0), last}) {
    sample = (sample << 8U) | static_cast<uint8_t>(wanted[at]);
  }
  return ((sample * 0x9e3779b97f4a7c15U) >> 40U) & (shortcuts_.size() - 1);
}

FieldNode* FieldNode::Find(std::string_view wanted, bool any_case) const {
  if (children.empty()) return nullptr;
  FieldNode* likely = shortcuts_[ShortcutOf(wanted)];
  if (likely != nullptr && likely->key == wanted) return likely;
  if (const auto found = by_key_.find(wanted); found != by_key_.end()) return found->second;
  if (!any_case) return nullptr;
  const auto found = by_folded_key_.find(FoldCase(wanted));
  return found == by_folded_key_.end() ? nullptr : found->second;
}

std::string FieldNode::Path() const {
  if (parent->parent == nullptr) return field->name;
  return parent->Path() + (parent->kind == TypeKind::kList ? "[]" : "." + field->name);
}

size_t FieldNode::CountDescendants() const {
  size_t count = children.size();
  for (const FieldNode& child : children) count += child.CountDescendants();
  return count;
}

}  // namespace weir::codec
