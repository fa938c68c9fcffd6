#include "codec/framed/plan.h"

#include <algorithm>

#include "base/bytes.h"
#include "codec/column_builder.h"
#include "codec/column_view.h"
#include "codec/framed/cells.h"
#include "codec/residual.h"

namespace weir::codec {
namespace {

using Op = PlanNode::Op;

constexpr uint64_t kPackedFlag = 4;  // Below it is the presence.
constexpr uint64_t kRestatedFlag = 8;

void WriteNode(const PlanNode& node, ByteWriter& out) {
  out.Varint(static_cast<uint64_t>(node.op));
  out.Varint(static_cast<uint64_t>(node.field.value()));
  out.Varint(node.number);
  out.Varint(static_cast<uint64_t>(node.presence) | (node.packed ? kPackedFlag : 0) |
             (node.restated ? kRestatedFlag : 0));
  if (node.op == Op::kScalar) {
    out.Varint(static_cast<uint64_t>(node.scalar.encoding));
    out.Varint(static_cast<uint64_t>(node.scalar.meaning));
    out.Varint(node.scalar.size);
    out.Varint(static_cast<uint64_t>(node.scalar.scale));
    out.Varint(node.scalar.labels.size());
    for (const Scalar::Label& label : node.scalar.labels) {
      out.ZigZag(label.number);
      out.Sized(label.name);
    }
  }
  out.Varint(node.children.size());
  for (const PlanNode& child : node.children) WriteNode(child, out);
}

template <typename T>
T ReadUpTo(T last, ByteReader& in) {
  const uint64_t value = in.Varint();
  if (value > static_cast<uint64_t>(last)) ThrowDamagedResidual("a number is out of range");
  return static_cast<T>(value);
}

Scalar ReadWireScalar(ByteReader& in) {
  Scalar scalar{.encoding = ReadUpTo(Encoding::kTimestampMessage, in),
                .meaning = ReadUpTo(Meaning::kTime, in),
                .size = ReadUpTo<uint32_t>(1_GiB, in),
                .scale = ReadUpTo(38, in)};
  for (uint64_t count = in.Varint(); count > 0; --count) {
    scalar.labels.push_back({static_cast<int32_t>(in.ZigZag()), std::string(in.Sized())});
  }
  return scalar;
}

bool SuitsItsView(const PlanNode& node, bool is_root) {
  const size_t children = node.children.size();
  if (node.view == nullptr) {
    return node.op == Op::kNull || node.op == Op::kOpaque || (is_root && node.op == Op::kRecord);
  }
  const Type& type = node.view->type();
  if (node.op == Op::kScalar) return node.restated || Converts(node.scalar, type);
  if (node.op == Op::kList) return type.kind == TypeKind::kList && children == 1;
  if (node.op == Op::kMap) return type.kind == TypeKind::kMap && children == 2;
  if (node.op == Op::kWrapper) return children == 1;
  return (node.op != Op::kRecord && node.op != Op::kUnion) || type.kind == TypeKind::kStruct;
}

// `scope` has the columns that the node may name.
PlanNode ReadNode(ByteReader& in, const std::vector<ColumnView>& scope, size_t depth) {
  if (depth > 3 * kMaxNesting) ThrowDamagedResidual("it nests too deeply");
  PlanNode node{.op = ReadUpTo(Op::kOpaque, in),
                .field = FieldId(ReadUpTo(INT32_MAX, in)),
                .number = ReadUpTo(UINT32_MAX, in)};
  const uint64_t flags = in.Varint();
  node.presence = static_cast<Presence>(flags % kPackedFlag);
  node.packed = (flags & kPackedFlag) != 0;
  node.restated = (flags & kRestatedFlag) != 0;
  if (node.op == Op::kScalar) node.scalar = ReadWireScalar(in);
  const auto view = std::ranges::find_if(
      scope, [&](const ColumnView& column) { return column.field().id == node.field; });
  if (view != scope.end()) node.view = &*view;
  const bool descends = node.view != nullptr && !node.shares_column();
  for (uint64_t count = in.Varint(); count > 0; --count) {
    node.children.push_back(ReadNode(in, descends ? node.view->children() : scope, depth + 1));
  }
  if (!SuitsItsView(node, depth == 0)) ThrowDamagedResidual("it does not match its row's columns");
  return node;
}

PlanNode::Shortcut ShortcutOf(const Scalar& scalar, const Type& type) {
  using enum PlanNode::Shortcut;
  if (!type.logical.empty()) return kNone;
  if (scalar.meaning == Meaning::kText) return type.kind == TypeKind::kString ? kText : kNone;
  if (scalar.meaning == Meaning::kDouble) return kDouble;
  if (scalar.meaning == Meaning::kBoolean) return kBoolean;
  if (scalar.meaning == Meaning::kDecimal) return kNone;
  if (type.kind == TypeKind::kInt || type.kind == TypeKind::kDate) return kInt;
  return type.kind == TypeKind::kLong ? kLong : kNone;
}

void LinkNode(PlanNode& node, const std::vector<Field>& fields,
              std::vector<ColumnBuilder>& builders, const std::string& prefix) {
  const auto found = std::ranges::find(fields, node.field, &Field::id);
  if (found != fields.end()) {
    node.column = &*found;
    node.builder = &builders[static_cast<size_t>(found - fields.begin())];
    node.path = prefix + found->name;
    if (node.op == Op::kScalar && !node.restated)
      node.shortcut = ShortcutOf(node.scalar, found->type);
  }
  if (node.column == nullptr || node.shares_column()) {
    for (PlanNode& child : node.children) LinkNode(child, fields, builders, prefix);
    return;
  }
  const std::vector<Field>& inner = found->type.children;
  node.has_required = std::ranges::any_of(inner, &Field::required);
  for (const ColumnBuilder& child : node.builder->children())
    node.element_bytes += child.SlotBytes();
  for (PlanNode& child : node.children) {
    LinkNode(child, inner, node.builder->children(), node.path + ".");
  }
}

}  // namespace

std::string ToProgram(const PlanNode& root) {
  std::string program;
  ByteWriter out(program);
  WriteNode(root, out);
  return program;
}

PlanNode ParseProgram(std::string_view program, const std::vector<ColumnView>& columns) {
  ByteReader in(program);
  return ReadNode(in, columns, 0);
}

void LinkPlan(PlanNode& root, const std::vector<Field>& columns,
              std::vector<ColumnBuilder>& builders) {
  LinkNode(root, columns, builders, "");
}

}  // namespace weir::codec
