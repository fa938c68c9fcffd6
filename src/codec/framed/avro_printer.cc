#include <algorithm>

#include "codec/framed/avro.h"
#include "codec/residual.h"

namespace weir::codec {
namespace {

using Op = PlanNode::Op;

void PrintBranch(const PlanNode& node, int64_t slot, Printing& printing) {
  const bool is_null = node.view->IsNull(slot);
  const auto branch = std::ranges::find_if(node.children, [&](const PlanNode& child) {
    return is_null ? child.op == Op::kNull : child.view != nullptr && !child.view->IsNull(slot);
  });
  if (branch == node.children.end()) ThrowDamagedResidual("no branch of a union has its value");
  PutVarint(ToZigZag(branch - node.children.begin()), printing.out);
  PrintAvro(*branch, slot, printing);
}

void PrintAvroBlocks(const PlanNode& node, int64_t slot, Printing& printing) {
  auto [element, end] = node.view->Span(slot);
  for (;;) {
    const int64_t count = printing.traced ? printing.trace.ZigZag() : end - element;
    PutVarint(ToZigZag(count), printing.out);
    if (count == 0) return;
    if (count > end - element || count < element - end) ThrowDamagedResidual("a block is too long");
    const size_t start = printing.out.size();
    for (const int64_t last = element + std::abs(count); element < last; ++element) {
      for (const PlanNode& child : node.children) PrintAvro(child, element, printing);
    }
    if (count < 0) InsertVarint(2 * (printing.out.size() - start), start, printing.out);
  }
}

}  // namespace

void PrintAvro(const PlanNode& node, int64_t slot, Printing& printing) {
  switch (node.op) {
    case Op::kScalar:
      return Put(node.scalar, printing.ValueOf(node, slot), printing.out);
    case Op::kRecord:
      for (const PlanNode& child : node.children) PrintAvro(child, slot, printing);
      return;
    case Op::kOptional:
    case Op::kUnion:
      return PrintBranch(node, slot, printing);
    case Op::kList:
    case Op::kMap:
      return PrintAvroBlocks(node, slot, printing);
    case Op::kOpaque:
      return printing.out.Append(printing.extras.NextBytes());
    default:
      return;
  }
}

}  // namespace weir::codec
