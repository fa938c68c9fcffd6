// Protobuf's binary encoding: into columns, back out of them, and as JSON.
//
// A message usually has its fields by rising number, packed as declared, and no zero that it could
// leave out. A record with any other, or with a field that has no column, has a trace. That lists
// the fields of each message as they came, in these steps.
#pragma once

#include <string>
#include <string_view>

#include "codec/framed/plan_printer.h"
#include "codec/framed/row_filler.h"

namespace weir::codec {

inline constexpr uint64_t kTraceEnd = 0;
inline constexpr uint64_t kTraceLiteral = 1;  // Sized bytes follow.

// Plus twice a child's place: its value, or its next element. Plus one more: a packed run of its
// elements, whose count follows.
inline constexpr uint64_t kTraceChild = 2;

// `payload` is a message. These throw kInvalid with the reason for `t$errors`.
void DecodeProtobuf(const PlanNode& root, std::string_view payload, size_t slot, RowFiller& row);
void ProtobufToJson(const Shape& shape, std::string_view payload, size_t max_bytes,
                    std::string& out);

void PrintProtobuf(const PlanNode& root, int64_t slot, Printing& printing);

// Of one value of a field, or one element.
inline WireType WireTypeOf(const PlanNode& node) {
  return node.op == PlanNode::Op::kScalar ? WireTypeOf(node.scalar.encoding) : WireType::kSized;
}

}  // namespace weir::codec
