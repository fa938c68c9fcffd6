#include "codec/framed/protobuf.h"
#include "codec/residual.h"

namespace weir::codec {
namespace {

using Op = PlanNode::Op;

bool Repeats(const PlanNode& node) { return node.op == Op::kList || node.op == Op::kMap; }

// Without its tag. A kMap prints one entry.
void PrintProtoValue(const PlanNode& node, int64_t slot, Printing& printing) {
  if (node.op == Op::kScalar) return Put(node.scalar, printing.ValueOf(node, slot), printing.out);
  const size_t start = printing.out.size();
  PrintProtobuf(node, slot, printing);
  InsertVarint(printing.out.size() - start, start, printing.out);
}

void PrintElement(const PlanNode& node, int64_t element, Printing& printing) {
  const PlanNode& value = node.op == Op::kMap ? node : node.children[0];
  PutTag({node.number, WireTypeOf(value)}, printing.out);
  PrintProtoValue(value, element, printing);
}

void PrintPacked(const PlanNode& list, int64_t element, int64_t end, Printing& printing) {
  PutTag({list.number, WireType::kSized}, printing.out);
  const size_t start = printing.out.size();
  for (; element < end; ++element) PrintProtoValue(list.children[0], element, printing);
  InsertVarint(printing.out.size() - start, start, printing.out);
}

void PrintUsualField(const PlanNode& node, int64_t slot, Printing& printing) {
  if (node.view->IsNull(slot)) return;
  if (Repeats(node)) {
    auto [element, end] = node.view->Span(slot);
    if (node.packed && element < end) return PrintPacked(node, element, end, printing);
    for (; element < end; ++element) PrintElement(node, element, printing);
  } else if (node.op != Op::kScalar) {
    PutTag({node.number, WireType::kSized}, printing.out);
    PrintProtoValue(node, slot, printing);
  } else if (const WireValue value = printing.ValueOf(node, slot);
             node.presence != Presence::kUnlessZero || !value.zero()) {
    PutTag({node.number, WireTypeOf(node)}, printing.out);
    Put(node.scalar, value, printing.out);
  }
}

void PrintTraced(const PlanNode& node, int64_t slot, Printing& printing) {
  std::vector<int64_t> printed(node.children.size());  // Elements, of each list and map.
  for (uint64_t step = 0; (step = printing.trace.Varint()) != kTraceEnd;) {
    if (step == kTraceLiteral) {
      printing.out.Append(printing.trace.Sized());
      continue;
    }
    const uint64_t place = (step - kTraceChild) / 2;
    if (place >= node.children.size()) ThrowDamagedResidual("its trace names an unknown field");
    const PlanNode& child = node.children[place];
    if (!Repeats(child)) {
      PutTag({child.number, WireTypeOf(child)}, printing.out);
      PrintProtoValue(child, slot, printing);
      continue;
    }
    const bool packed = (step - kTraceChild) % 2 == 1;
    const uint64_t count = packed ? printing.trace.Varint() : 1;
    const auto [first, end] = child.view->Span(slot);
    const int64_t element = first + printed[place];
    if (count > static_cast<uint64_t>(end - element)) ThrowDamagedResidual("a run is too long");
    printed[place] += static_cast<int64_t>(count);
    if (packed) {
      PrintPacked(child, element, first + printed[place], printing);
    } else {
      PrintElement(child, element, printing);
    }
  }
}

}  // namespace

void PrintProtobuf(const PlanNode& root, int64_t slot, Printing& printing) {
  if (root.op == Op::kOpaque) return printing.out.Append(printing.extras.NextBytes());
  for (const PlanNode& child : root.children) {
    if (child.view == nullptr) ThrowDamagedResidual("a field has no column");
  }
  if (printing.traced) return PrintTraced(root, slot, printing);
  for (const PlanNode& child : root.children) PrintUsualField(child, slot, printing);
}

}  // namespace weir::codec
