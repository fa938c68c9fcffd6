#include <algorithm>

#include "codec/framed/protobuf.h"

namespace weir::codec {
namespace {

using Op = PlanNode::Op;

class ProtobufDecoder {
 public:
  explicit ProtobufDecoder(RowFiller& row) : row_(row) {}

  // The contents of a message, of any op but kScalar.
  void Nested(const PlanNode& node, std::string_view bytes, size_t slot) {
    if (node.op == Op::kOpaque) return Opaque(node, bytes, slot);
    if (node.op == Op::kRecord && node.builder != nullptr) node.builder->SetPresent(slot);
    Fields(node, bytes, slot);
    if (node.op == Op::kWrapper && !node.builder->IsSet(slot)) row_.odd = true;
  }

 private:
  // Returns the last value of the first child, which is a map's key.
  WireValue Fields(const PlanNode& node, std::string_view bytes, size_t slot) {
    const std::vector<PlanNode>& children = node.children;
    WireValue key;
    size_t next = 0;  // The place after that of the last field.
    size_t count = 0;
    for (WireInput in = row_.Input(bytes); !in.done(); ++count) {
      const char* start = in.at();
      const Tag tag = in.NextTag();
      const size_t place = PlaceOf(children, tag, next);
      if (place == children.size()) {
        Unknown(in, tag, start);
        continue;
      }
      const PlanNode& child = children[place];
      const bool repeats = child.op == Op::kList || child.op == Op::kMap;
      if (place + (repeats && !child.packed ? 1 : 0) < next) row_.needs_trace = true;
      next = place + 1;
      if (repeats) {
        Elements(child, place, tag, in, slot);
      } else {
        const WireValue value = Singular(node, place, in, slot);
        if (place == 0) key = value;
      }
    }
    PutVarint(kTraceEnd, row_.trace);
    if (node.op == Op::kMap && count != children.size()) row_.needs_trace = true;
    SetAbsent(node, slot);
    return key;
  }

  // children.size() if no child takes such a field.
  static size_t PlaceOf(const std::vector<PlanNode>& children, Tag tag, size_t likely) {
    size_t place = likely;
    if (place >= children.size() || children[place].number != tag.number) {
      place = static_cast<size_t>(
          std::ranges::lower_bound(children, tag.number, {}, &PlanNode::number) - children.begin());
      if (place == children.size() || children[place].number != tag.number) return children.size();
    }
    const PlanNode& child = children[place];
    const bool takes = tag.type == WireTypeOf(child) ||
                       (child.op == Op::kList && tag.type == WireTypeOf(child.children[0]));
    return takes ? place : children.size();
  }

  void Unknown(WireInput& in, Tag tag, const char* start) {
    in.SkipField(tag);
    PutVarint(kTraceLiteral, row_.trace);
    PutSized({start, in.at()}, row_.trace);
    row_.needs_trace = true;
  }

  [[gnu::always_inline]] WireValue Singular(const PlanNode& parent, size_t place, WireInput& in,
                                            size_t slot) {
    const PlanNode& node = parent.children[place];
    PutVarint(kTraceChild + (2 * place), row_.trace);
    if (node.builder->IsSet(slot)) Replace(node, slot);
    if (!node.member->oneof.empty()) ClearOthers(parent, node, slot);
    if (node.op != Op::kScalar) {
      Nested(node, in.Sized(), slot);
      return {};
    }
    const WireValue value = in.Value(node.scalar);
    if (node.presence == Presence::kUnlessZero && value.zero()) row_.needs_trace = true;
    row_.Store(node, slot, value);
    return value;
  }

  // Of a field that comes twice the last value counts, and a message merges with the first.
  void Replace(const PlanNode& node, size_t slot) {
    row_.odd = true;
    if (node.op != Op::kRecord) node.builder->Truncate(slot);
  }

  void ClearOthers(const PlanNode& parent, const PlanNode& chosen, size_t slot) {
    row_.Charge(parent.children.size() / 16);
    for (const PlanNode& other : parent.children) {
      if (&other == &chosen || !other.builder->IsSet(slot)) continue;
      if (other.member->oneof != chosen.member->oneof) continue;
      other.builder->Truncate(slot);
      row_.odd = true;
    }
  }

  void Elements(const PlanNode& node, size_t place, Tag tag, WireInput& in, size_t slot) {
    const PlanNode& element = node.children[0];
    if (node.op == Op::kList && tag.type != WireTypeOf(element)) return Run(node, place, in, slot);
    PutVarint(kTraceChild + (2 * place), row_.trace);
    if (node.packed) row_.needs_trace = true;
    const bool first = !node.builder->HasElements(slot);
    const size_t added = row_.AddElement(node, slot);
    if (node.op == Op::kMap) {
      row_.AddKey(node, Fields(node, in.Sized(), added), first);
    } else if (element.op == Op::kScalar) {
      row_.Store(element, added, in.Value(element.scalar));
    } else {
      Nested(element, in.Sized(), added);
    }
  }

  void Run(const PlanNode& list, size_t place, WireInput& in, size_t slot) {
    const PlanNode& element = list.children[0];
    uint64_t count = 0;
    for (WireInput run = row_.Input(in.Sized()); !run.done(); ++count) {
      row_.Store(element, row_.AddElement(list, slot), run.Value(element.scalar));
    }
    PutVarint(kTraceChild + (2 * place) + 1, row_.trace);
    PutVarint(count, row_.trace);
    if (!list.packed || count == 0) row_.needs_trace = true;
  }

  void Opaque(const PlanNode& node, std::string_view bytes, size_t slot) {
    row_.json.clear();
    ProtobufToJson(*node.shape, bytes, row_.room(), row_.json);
    row_.Charge(row_.json.size());
    node.builder->SetBytes(slot, row_.json);
    row_.extras.AddBytes(bytes);
  }

  // A field that cannot tell absence from zero is zero, if its column has such a value.
  void SetAbsent(const PlanNode& node, size_t slot) {
    row_.Charge(node.children.size());
    for (const PlanNode& child : node.children) {
      if (child.presence == Presence::kIfSet || child.builder->IsSet(slot)) continue;
      if (child.op == Op::kScalar) {
        row_.StoreZero(child, slot);
      } else if (child.op == Op::kList || child.op == Op::kMap) {
        child.builder->SetPresent(slot);
      }
    }
    if (node.op != Op::kWrapper) row_.CheckRequired(node, slot);
  }

  RowFiller& row_;
};

}  // namespace

void DecodeProtobuf(const PlanNode& root, std::string_view payload, size_t slot, RowFiller& row) {
  ProtobufDecoder(row).Nested(root, payload, slot);
}

}  // namespace weir::codec
