// Finds the columns for a schema's values, and grows a table's schema where it has none.
//
// The result depends only on the shape and the state, and binding again under the grown state grows
// nothing. docs/registry.md states the rules, which recovery relies on never to change.
#pragma once

#include <optional>
#include <span>

#include "codec/decoder.h"
#include "codec/framed/plan.h"

namespace weir::codec {

// A record's key is bound as a member of this name, which no field of Avro or Protobuf can have.
inline constexpr std::string_view kKeyMember = "$key";
inline constexpr std::string_view kKeyColumn = "key";

struct BindRules {
  SchemaType language = SchemaType::kAvro;

  // Whether the values will go to their columns as JSON text, whose reader converts and refuses
  // values by itself.
  bool as_json = false;

  // In a keyed table a field has one column however its type changes. A float's is a DOUBLE from
  // the start, since the table's index cannot follow that promotion.
  bool keyed = false;
};

struct Binding {
  PlanNode root;  // Not yet linked. It refers to the shapes.
  std::optional<DecoderState> grown;
};

// These throw kInvalid with the reason for `t$errors`.

// The root is a kRecord with no column, and a child for each member that needs one.
Binding BindMembers(std::span<const Shape::Member> members, const DecoderState& state,
                    const BindRules& rules);

// Of a record's value. A record's members are columns, and anything else is one, `value`.
Binding BindValue(const Shape& shape, const DecoderState& state, const BindRules& rules);

// The root is the node of `member`, or has no field if it has no column.
Binding BindColumn(const Shape::Member& member, const DecoderState& state, const BindRules& rules);

}  // namespace weir::codec
