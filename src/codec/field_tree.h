// A schema's fields, arranged to be found by JSON key and joined to the builders of their columns.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "codec/column_builder.h"
#include "codec/decoder.h"
#include "codec/residual.h"
#include "codec/shuffle.h"

namespace weir::codec {

// Never moves, since its children point to it.
struct FieldNode {
  // Makes this the root, a struct of the table's columns. The state's schema outlives it.
  void Plant(const DecoderState& state, std::vector<ColumnBuilder>& columns);

  // The field that has exactly this key or, if `any_case`, one that differs only in case.
  FieldNode* Find(std::string_view wanted, bool any_case) const;

  // As SQL would name it, with [] for an element: a.b[].c
  std::string Path() const;

  size_t CountDescendants() const;

  FieldId id;
  TypeKind kind = TypeKind::kStruct;
  bool quoted = false;     // Whether JSON writes the type as a string.
  bool plain = true;       // Whether the type has no logical type.
  bool fixed = false;      // Whether it must not widen, because a keyed table has it.
  bool stated = false;     // As in Field.
  bool inferred = false;   // Whether a value gave it its type.
  bool closed = false;     // Whether it is a struct that takes no more fields.
  uint32_t order_bit = 0;  // For its parent's OrderWatch.
  std::string key;
  ColumnBuilder* column = nullptr;

  // Producers repeat their order of keys, so the field that came next last time is tried first.
  FieldNode* likely_next = nullptr;
  FieldNode* likely_first = nullptr;

  // Which object last had this field, to tell a repeated key.
  uint64_t last_object = 0;

  const Field* field = nullptr;
  const FieldNode* parent = nullptr;
  size_t depth = 0;
  size_t element_bytes = 0;  // Of a list or map.
  std::vector<FieldNode> children;
  std::vector<const FieldNode*> required;

  // Of a list or map: the programs of the element being read and of the run before it.
  ResidualWriter element;
  ResidualWriter run;

  // Of a closed struct: the field for members that have no other, and its text so far.
  FieldNode* rest = nullptr;
  std::string rest_text;

  std::unique_ptr<ShuffleWriter> shuffle;  // Of a struct, made when first needed.

 private:
  void AddChildren(const std::vector<Field>& fields, std::vector<ColumnBuilder>& columns,
                   const DecoderState& state);

  size_t ShortcutOf(std::string_view wanted) const;

  // Finds most children from a few bytes of their keys, far quicker than the map that has them all.
  std::vector<FieldNode*> shortcuts_;
  std::unordered_map<std::string_view, FieldNode*> by_key_;
  std::unordered_map<std::string, FieldNode*> by_folded_key_;
};

}  // namespace weir::codec
