#include "codec/json_printer.h"

#include <cmath>

#include "codec/scalar_text.h"

namespace weir::codec {
namespace {

constexpr std::string_view kNull = "null";

// JSON has no number for NaN and the infinities.
bool NeedsQuotes(const Type& type, std::string_view cell) {
  if (type.kind == TypeKind::kFloat) return !std::isfinite(FromCell<float>(cell));
  if (type.kind == TypeKind::kDouble) return !std::isfinite(FromCell<double>(cell));
  return IsQuoted(type);
}

void PrintValue(const ColumnView& column, int64_t slot, std::string& out);

void PrintKey(const ColumnView& keys, int64_t slot, std::string& out) {
  std::string json;
  PrintValue(keys, slot, json);
  if (json.starts_with('"')) {
    out += json;
  } else {
    PrintString(json, 0, out);
  }
  out += ':';
}

void PrintElements(const ColumnView& column, int64_t slot, std::string& out) {
  const bool is_map = column.type().kind == TypeKind::kMap;
  const auto [first, end] = column.Span(slot);
  out += is_map ? '{' : '[';
  for (int64_t element = first; element < end; ++element) {
    if (element > first) out += ',';
    if (is_map) PrintKey(column.children().front(), element, out);
    PrintValue(column.children().back(), element, out);
  }
  out += is_map ? '}' : ']';
}

void PrintValue(const ColumnView& column, int64_t slot, std::string& out) {
  const Type& type = column.type();
  if (column.IsNull(slot)) {
    out += kNull;
  } else if (type.kind == TypeKind::kStruct) {
    PrintObject(column.children(), slot, out);
  } else if (type.nested()) {
    PrintElements(column, slot, out);
  } else if (NeedsQuotes(type, column.Cell(slot))) {
    PrintQuoted(type, column.Cell(slot), NaturalStyle(type), 0, out);
  } else {
    PrintScalar(type, column.Cell(slot), NaturalStyle(type), out);
  }
}

bool IsRepeated(const Type& type) { return type.nested() && type.kind != TypeKind::kStruct; }

}  // namespace

void PrintObject(const std::vector<ColumnView>& columns, int64_t slot, std::string& out) {
  out += '{';
  for (const ColumnView& column : columns) {
    if (&column != columns.data()) out += ',';
    PrintString(column.field().name, 0, out);
    out += ':';
    PrintValue(column, slot, out);
  }
  out += '}';
}

JsonPrinter::JsonPrinter(const Schema& schema, const arrow::RecordBatch& rows, Observer observer)
    : columns_(ViewColumns(schema, rows)),
      residuals_(schema, rows),
      places_(schema.last_id().value() + 1),
      observer_(std::move(observer)) {
  Index(columns_, nullptr);
}

void JsonPrinter::Index(const std::vector<ColumnView>& columns, const ColumnView* scope) {
  for (const ColumnView& column : columns) {
    places_.at(column.field().id.value()) = {&column, scope};
    Index(column.children(), IsRepeated(column.type()) ? &column : scope);
  }
}

// A slot means something only to the columns of its own scope, so this check is what keeps a
// damaged residual within the arrays.
const ColumnView& JsonPrinter::Resolve(FieldId id, const ColumnView* scope) const {
  const auto index = static_cast<size_t>(id.value());
  if (index >= places_.size() || places_[index].column == nullptr ||
      places_[index].scope != scope) {
    ThrowDamagedResidual("it refers to a field that is not there");
  }
  return *places_[index].column;
}

std::optional<std::string_view> JsonPrinter::Print(int64_t row) {
  const std::optional<std::string_view> residual = residuals_.At(row);
  if (residual == kNullResidual) return std::nullopt;
  out_.clear();
  if (residual) {
    RunProgram(ProgramOf(*residual), nullptr, row);
  } else {
    PrintObject(columns_, row, out_);
  }
  return out_;
}

void JsonPrinter::RunProgram(std::string_view program, const ColumnView* scope, int64_t slot) {
  ProgramReader in(program);
  while (true) {
    const Step step = in.NextStep();
    out_ += step.literal;
    if (step.opcode == Opcode::kEnd) return;
    const ColumnView& column = Resolve(step.field, scope);
    if (step.opcode == Opcode::kRepeat) {
      PrintRuns(in, column, slot);
    } else {
      PrintReference(step, column, slot);
    }
  }
}

void JsonPrinter::PrintReference(const Step& step, const ColumnView& column, int64_t slot) {
  if (column.type().nested()) ThrowDamagedResidual("it prints a nested field as one value");
  if (column.IsNull(slot)) {
    out_ += kNull;
    return;
  }
  const size_t start = out_.size();
  if (step.opcode == Opcode::kQuoted) {
    PrintQuoted(column.type(), column.Cell(slot), step.style, step.escaping, out_);
  } else if (step.opcode == Opcode::kBare) {
    PrintScalar(column.type(), column.Cell(slot), step.style, out_);
  } else {
    out_ += step.verbatim;
  }
  if (observer_) observer_(column, slot, std::string_view(out_).substr(start));
}

void JsonPrinter::PrintRuns(ProgramReader& runs, const ColumnView& list, int64_t slot) {
  if (!IsRepeated(list.type()) || list.IsNull(slot)) ThrowDamagedResidual("it repeats no list");
  const auto [first, end] = list.Span(slot);
  for (int64_t element = first;;) {
    const Run run = runs.NextRun();
    if (run.count > static_cast<uint64_t>(end - element)) {
      ThrowDamagedResidual("it has more elements than its list");
    }
    const int64_t stop = run.count == Run::kRest ? end : element + static_cast<int64_t>(run.count);
    for (; element < stop; ++element) {
      if (element > first) out_ += run.separator;
      RunProgram(run.program, &list, element);
    }
    if (run.count == Run::kRest) return;
  }
}

}  // namespace weir::codec
