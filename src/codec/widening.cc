#include "codec/widening.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <limits>

#include "codec/column_builder.h"
#include "codec/json_parser.h"
#include "codec/json_printer.h"
#include "codec/number_text.h"
#include "codec/record_format.h"
#include "codec/renderer.h"
#include "codec/residual_rewriter.h"
#include "codec/scalar_text.h"

namespace weir::codec {
namespace {

using enum TypeKind;

// Calls `visit` with each field of `from` and its successor, which may be null.
void VisitSuccessors(const std::vector<Field>& from, const std::vector<Field>& to,
                     const std::function<void(const Field&, const Field*)>& visit) {
  for (size_t i = 0; i < from.size(); ++i) {
    const Field* next =
        i < to.size() && to[i].id == from[i].id ? &to[i] : FindSuccessor(to, from[i]);
    visit(from[i], next);
    if (next != nullptr) VisitSuccessors(from[i].type.children, next->type.children, visit);
  }
}

bool IsJsonProgram(std::optional<std::string_view> residual) {
  return residual && residual->size() > 1 && residual->starts_with(kResidualVersion);
}

// An object has the keys that its records had, and no members that are null.
void PrintAsJson(const ColumnView& column, int64_t slot, std::string& out) {
  const TypeKind kind = column.type().kind;
  if (column.IsNull(slot) || (kind != kStruct && kind != kList)) {
    std::string object;
    PrintObject({column}, slot, object);
    std::string name;
    PrintString(column.field().name, 0, name);
    out.append(object, name.size() + 2, object.size() - name.size() - 3);
    return;
  }
  out += kind == kList ? '[' : '{';
  const size_t start = out.size();
  const auto [first, end] = kind == kList ? column.Span(slot) : std::pair(slot, slot + 1);
  for (int64_t at = first; at < end; ++at) {
    for (const ColumnView& child : column.children()) {
      if (kind == kStruct && child.IsNull(at)) continue;
      if (out.size() > start) out += ',';
      if (const Field& field = child.field(); kind == kStruct) {
        PrintString(field.aliases.empty() ? field.name : field.aliases.front(), 0, out);
        out += ':';
      }
      PrintAsJson(child, at, out);
    }
  }
  out += kind == kList ? ']' : '}';
}

// As in a row that SQL wrote.
std::string NaturalText(const ColumnView& column, int64_t slot) {
  std::string text;
  column.type().nested()
      ? PrintAsJson(column, slot, text)
      : PrintScalar(column.type(), column.Cell(slot), NaturalStyle(column.type()), text);
  return text;
}

// Days beyond a timestamp's range, as `infinity` is, become its infinities.
int64_t MicrosOfDay(int32_t day) {
  constexpr int64_t kMicrosPerDay = 86'400'000'000;
  constexpr int64_t kInfinity = std::numeric_limits<int64_t>::max();
  int64_t micros = 0;
  if (!__builtin_mul_overflow(int64_t{day}, kMicrosPerDay, &micros)) return micros;
  return day < 0 ? -kInfinity : kInfinity;
}

// Converts the replaced arrays and the residuals, and shares all else with the rows it was given.
class Converter {
 public:
  Converter(const Batch& rows, const Layout& from, const Layout& to)
      : rows_(rows), from_(from), to_(to), widened_(FindWidened(*from.schema, *to.schema)) {}

  Batch Run() {
    CollectTexts();
    std::vector<Field> fields = from_.schema->fields();
    arrow::ArrayDataVector arrays = rows_->column_data();
    for (size_t i = 0; i < from_.schema->columns().size(); ++i) Convert(fields[i], arrays[i]);
    const int64_t count = rows_->num_rows();
    const Batch converted =
        Project(*arrow::RecordBatch::Make(arrow::schema(ToArrow(fields)), count, std::move(arrays)),
                to_.schema->arrow());

    arrays = converted->column_data();
    arrays[to_.schema->IndexOf(SystemColumn::kResidual)] =
        from_.format == Format::kRaw ? RawResiduals() : RewriteResiduals(*converted);
    return arrow::RecordBatch::Make(to_.schema->arrow(), count, std::move(arrays));
  }

 private:
  bool BecomesText(FieldId id) const {
    const auto found = widened_.find(id);
    return found != widened_.end() && found->second->type.kind == kString;
  }

  // A value becomes the text that its record had, which only the residual can tell.
  void CollectTexts() {
    if (std::ranges::none_of(widened_, [&](const auto& pair) { return BecomesText(pair.first); })) {
      return;
    }
    const auto collect = [&](const ColumnView& column, int64_t slot, std::string_view json) {
      const FieldId id = column.field().id;
      if (!BecomesText(id)) return;
      texts_[id][column.PositionOf(slot)] =
          json.starts_with('"') ? Unquote(json) : std::string(json);
    };
    JsonPrinter printer(*from_.schema, *rows_, collect);
    const ResidualColumnView residuals(*from_.schema, *rows_);
    for (int64_t row = 0; row < rows_->num_rows(); ++row) {
      if (IsJsonProgram(residuals.At(row))) printer.Print(row);
    }
  }

  void Convert(Field& field, std::shared_ptr<arrow::ArrayData>& array) {
    if (const auto found = widened_.find(field.id); found != widened_.end()) {
      array = ConvertValues(field, *found->second, *array);
      field = *found->second;
    } else if (field.type.nested() && !widened_.empty()) {
      array = array->Copy();
      const bool is_map = field.type.kind == kMap;  // A map is a list of structs.
      if (is_map) array->child_data[0] = array->child_data[0]->Copy();
      arrow::ArrayData& parent = is_map ? *array->child_data[0] : *array;
      for (size_t i = 0; i < field.type.children.size(); ++i) {
        Convert(field.type.children[i], parent.child_data[i]);
      }
      array->type = ToArrow(field.type);
      if (is_map) parent.type = array->type->field(0)->type();
    }
  }

  std::shared_ptr<arrow::ArrayData> ConvertValues(const Field& from, const Field& to,
                                                  const arrow::ArrayData& array) {
    const ColumnView values(from, array);
    const std::map<int64_t, std::string>& texts = texts_[from.id];
    ColumnBuilder converted(to);
    converted.AllowNulls();
    std::string cell;
    for (int64_t slot = 0; slot < array.length; ++slot) {
      if (values.IsNull(slot)) continue;
      if (const auto text = texts.find(values.PositionOf(slot)); text != texts.end()) {
        converted.SetBytes(slot, text->second);
      } else if (from.type.kind == kLong && to.type.kind == kDouble) {
        converted.Set(slot, static_cast<double>(FromCell<int64_t>(values.Cell(slot))));
      } else if (to.type.kind == kTimestamp) {
        converted.Set(slot, MicrosOfDay(FromCell<int32_t>(values.Cell(slot))));
      } else {
        const bool fits = ReadScalar(to.type, NaturalText(values, slot), 0, cell).fits;
        WEIR_ASSERT(fits);
        converted.SetCell(slot, cell);
      }
    }
    return converted.Finish(ToArrow(to.type), array.length);
  }

  static std::string Verbatim(std::optional<std::string_view> value) {
    if (!value) return std::string(kNullResidual);
    return static_cast<char>(ResidualKind::kVerbatim) + std::string(*value);
  }

  // The value is the last column, in a table's changes too.
  std::shared_ptr<arrow::ArrayData> RawResiduals() const {
    const ColumnView values = ViewColumns(*from_.schema, *rows_).back();
    ResidualColumnBuilder residuals;
    for (int64_t row = 0; row < rows_->num_rows(); ++row) {
      residuals.Set(row, Verbatim(values.CellOrNull(row)));
    }
    return residuals.Finish(rows_->num_rows());
  }

  // A record of another format than JSON is kept whole.
  std::shared_ptr<arrow::ArrayData> RewriteResiduals(const arrow::RecordBatch& converted) const {
    const std::vector<ColumnView> before = ViewColumns(*from_.schema, *rows_);
    const std::vector<ColumnView> after = ViewColumns(*to_.schema, converted);
    ResidualRewriter rewriter(before, after);
    std::optional<Renderer> renderer;
    const ResidualColumnView residuals(*from_.schema, *rows_);
    ResidualColumnBuilder rewritten;
    for (int64_t row = 0; row < rows_->num_rows(); ++row) {
      const std::optional<std::string_view> residual = residuals.At(row);
      if (!residual) continue;
      if (IsJsonProgram(residual)) {
        rewritten.Set(row, rewriter.Rewrite(*residual, row));
      } else if (static_cast<ResidualKind>(residual->at(0)) <= ResidualKind::kVerbatim) {
        rewritten.Set(row, *residual);
      } else {
        if (!renderer) renderer.emplace(from_, rows_);
        rewritten.Set(row, Verbatim(renderer->Render(row).value));
      }
    }
    return rewritten.Finish(rows_->num_rows());
  }

  const Batch& rows_;
  const Layout& from_;
  const Layout& to_;
  const std::map<FieldId, const Field*> widened_;
  std::map<FieldId, std::map<int64_t, std::string>> texts_;  // By position in the array.
};

}  // namespace

const Field* FindSuccessor(const std::vector<Field>& later, const Field& field) {
  const auto found =
      std::ranges::find_if(later, [&](const Field& other) { return other.Continues(field.id); });
  return found == later.end() ? nullptr : &*found;
}

// A FLOAT prints with fewer digits than the DOUBLE that equals it.
bool KeepsResiduals(const Schema& from, const Schema& to) {
  if (&from == &to) return true;
  bool keeps = true;
  VisitSuccessors(from.columns(), to.columns(), [&](const Field& was, const Field* is) {
    keeps &=
        is != nullptr && is->id == was.id && (was.type.kind != kFloat || is->type.kind == kFloat);
  });
  return keeps;
}

std::map<FieldId, const Field*> FindWidened(const Schema& from, const Schema& to) {
  std::map<FieldId, const Field*> widened;
  VisitSuccessors(from.columns(), to.columns(), [&](const Field& was, const Field* is) {
    if (is != nullptr && is->id != was.id) widened[was.id] = is;
  });
  return widened;
}

void VisitInexact(const std::vector<ColumnView>& columns, int64_t slot,
                  const std::function<void(const Field&)>& visit) {
  for (const ColumnView& column : columns) {
    if (column.IsNull(slot)) continue;
    if (column.type().kind == TypeKind::kLong) {
      if (!DoubleHolds(FromCell<int64_t>(column.Cell(slot)))) visit(column.field());
    } else if (column.type().kind == TypeKind::kStruct) {
      VisitInexact(column.children(), slot, visit);
    } else if (column.type().nested()) {
      for (auto [element, end] = column.Span(slot); element < end; ++element) {
        VisitInexact(column.children(), element, visit);
      }
    }
  }
}

Batch Conform(const Batch& rows, const Layout& from, const Layout& to) {
  if (KeepsResiduals(*from.schema, *to.schema)) return Project(*rows, to.schema->arrow());
  return Converter(rows, from, to).Run();
}

}  // namespace weir::codec
