// A plan joins the values of one schema to the columns of one table. It drives the decoder, and
// its stored form, the program, drives the printer.
//
//   residual = kind, frame (sized), program (sized), trace (sized), extras
//   program  = op (a byte), field id, number, flags, [scalar], child count, children
//   scalar   = encoding, meaning, size, scale, label count, labels (number, name (sized))
//
// The trace is empty if the record is laid out as most writers would have it; see codec/framed/
// avro.h and protobuf.h. So all such records of a schema share one residual. Residuals are kept for
// ever: nothing here may change its meaning.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "codec/framed/shape.h"

namespace weir::codec {

class ColumnBuilder;
class ColumnView;

struct PlanNode {
  enum class Op : uint8_t {
    kNull = 0,
    kScalar = 1,
    kRecord = 2,
    kList = 3,
    kMap = 4,
    kUnion = 5,     // A struct with a field for each branch.
    kOptional = 6,  // A union whose one branch besides null is in the same column.
    kWrapper = 7,   // A message whose one field is in the same column.
    kOpaque = 8,    // Its bytes are an extra. Its column, if it has one, gets it as JSON.
  };

  // The scalars that go to their column as they are.
  enum class Shortcut : uint8_t { kNone, kInt, kLong, kDouble, kBoolean, kText };

  bool shares_column() const { return op == Op::kOptional || op == Op::kWrapper; }

  Op op = Op::kNull;
  FieldId field;  // Zero if it has no column. So has a root whose members are the table's columns.
  uint32_t number = 0;
  Presence presence = Presence::kIfSet;
  bool packed = false;
  bool restated = false;  // Of a scalar: its column reads its text, and its wire value is an extra.
  Scalar scalar;
  std::vector<PlanNode> children;

  // The rest is not stored.
  const Shape* shape = nullptr;
  const Shape::Member* member = nullptr;
  const Field* column = nullptr;

  // For decoding.
  std::string path;
  ColumnBuilder* builder = nullptr;
  Shortcut shortcut = Shortcut::kNone;
  size_t element_bytes = 0;
  bool has_required = false;

  // For printing.
  const ColumnView* view = nullptr;
};

std::string ToProgram(const PlanNode& root);

// With its nodes joined to `columns`, which outlive it. Throws kCorrupt or kInvalid.
PlanNode ParseProgram(std::string_view program, const std::vector<ColumnView>& columns);

// Joins the nodes to `builders`, those of `columns`. Both outlive the plan's use.
void LinkPlan(PlanNode& root, const std::vector<Field>& columns,
              std::vector<ColumnBuilder>& builders);

}  // namespace weir::codec
