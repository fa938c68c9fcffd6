#include "codec/widening.h"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>

#include "codec/column_builder.h"
#include "codec/json_parser.h"
#include "codec/json_printer.h"
#include "codec/number_text.h"
#include "codec/scalar_text.h"

namespace weir::codec {
namespace {

void FindWidened(const std::vector<Field>& from, const std::vector<Field>& to,
                 std::map<FieldId, const Field*>& widened) {
  for (size_t i = 0; i < from.size(); ++i) {
    WEIR_ASSERT(i < to.size() && to[i].name == from[i].name);
    if (to[i].id != from[i].id) widened[from[i].id] = &to[i];
    FindWidened(from[i].type.children, to[i].type.children, widened);
  }
}

// Converts the widened arrays and the residuals, and shares all else with the rows it was given.
class Widener {
 public:
  Widener(const Schema& from, const Schema& to, const arrow::RecordBatch& rows)
      : from_(from), rows_(rows), widened_(codec::FindWidened(from, to)) {}

  // The rows with the same fields as before, some of them widened.
  Batch Run() {
    CollectTexts();
    std::vector<Field> fields = from_.fields();
    arrow::ArrayDataVector arrays = rows_.column_data();
    for (size_t i = 0; i < from_.columns().size(); ++i) Convert(fields[i], arrays[i]);
    arrays[from_.IndexOf(SystemColumn::kResidual)] = ConvertResiduals();
    return arrow::RecordBatch::Make(arrow::schema(ToArrow(fields)), rows_.num_rows(),
                                    std::move(arrays));
  }

 private:
  bool BecomesText(FieldId id) const {
    const auto found = widened_.find(id);
    return found != widened_.end() && found->second->type.kind == TypeKind::kString;
  }

  // A timestamp becomes the text that its record had, which only the residual can tell.
  void CollectTexts() {
    if (std::ranges::none_of(widened_, [&](const auto& pair) { return BecomesText(pair.first); })) {
      return;
    }
    JsonPrinter printer(from_, rows_, [&](const ColumnView& column, int64_t slot, auto json) {
      const FieldId id = column.field().id;
      if (BecomesText(id)) texts_[id][column.PositionOf(slot)] = Unquote(json);
    });
    for (int64_t row = 0; row < rows_.num_rows(); ++row) printer.Print(row);
  }

  void Convert(Field& field, std::shared_ptr<arrow::ArrayData>& array) {
    if (const auto found = widened_.find(field.id); found != widened_.end()) {
      array = ConvertValues(field, *found->second, *array);
      field = *found->second;
    } else if (field.type.kind == TypeKind::kStruct || field.type.kind == TypeKind::kList) {
      array = array->Copy();
      for (size_t i = 0; i < field.type.children.size(); ++i) {
        Convert(field.type.children[i], array->child_data[i]);
      }
      array->type = ToArrow(field.type);
    }
  }

  std::shared_ptr<arrow::ArrayData> ConvertValues(const Field& from, const Field& to,
                                                  const arrow::ArrayData& array) {
    const ColumnView values(from, array);
    const std::map<int64_t, std::string>& texts = texts_[from.id];
    ColumnBuilder converted(to);
    for (int64_t slot = 0; slot < array.length; ++slot) {
      if (values.IsNull(slot)) continue;
      if (to.type.kind == TypeKind::kDouble) {
        converted.Set(slot, static_cast<double>(FromCell<int64_t>(values.Cell(slot))));
      } else if (const auto text = texts.find(values.PositionOf(slot)); text != texts.end()) {
        converted.SetBytes(slot, text->second);
      } else {  // SQL wrote it.
        std::string printed;
        PrintScalar(from.type, values.Cell(slot), NaturalStyle(from.type), printed);
        converted.SetBytes(slot, printed);
      }
    }
    return converted.Finish(ToArrow(to.type), array.length);
  }

  std::shared_ptr<arrow::ArrayData> ConvertResiduals() const {
    std::map<FieldId, Replacement> replacements;
    for (const auto& [id, field] : widened_) replacements[id] = {field->id, !BecomesText(id)};
    const ResidualColumnView residuals(from_, rows_);
    std::unordered_map<std::string_view, std::string> replaced;
    ResidualColumnBuilder converted;
    for (int64_t row = 0; row < rows_.num_rows(); ++row) {
      const std::optional<std::string_view> residual = residuals.At(row);
      if (!residual) continue;
      const auto [entry, is_new] = replaced.try_emplace(*residual);
      if (is_new) entry->second = ReplaceFields(*residual, replacements);
      converted.Set(row, entry->second);
    }
    return converted.Finish(rows_.num_rows());
  }

  const Schema& from_;
  const arrow::RecordBatch& rows_;
  std::map<FieldId, const Field*> widened_;
  std::map<FieldId, std::map<int64_t, std::string>> texts_;  // By position in the array.
};

}  // namespace

std::map<FieldId, const Field*> FindWidened(const Schema& from, const Schema& to) {
  std::map<FieldId, const Field*> widened;
  if (!to.Extends(from)) FindWidened(from.columns(), to.columns(), widened);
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
  if (to.schema->Extends(*from.schema)) return Project(*rows, to.schema->arrow());
  return Project(*Widener(*from.schema, *to.schema, *rows).Run(), to.schema->arrow());
}

}  // namespace weir::codec
