// Prints the rows of CSV records by their residuals.
#include <unordered_map>

#include "codec/column_view.h"
#include "codec/csv_format.h"
#include "codec/csv_text.h"
#include "codec/residual.h"
#include "codec/scalar_text.h"

namespace weir::codec {
namespace {

class CsvPrinter final : public ValuePrinter {
 public:
  CsvPrinter(const Schema& schema, const arrow::RecordBatch& rows)
      : columns_(ViewColumns(schema, rows)) {
    for (const ColumnView& column : columns_) {
      if (!column.type().nested()) by_id_.emplace(column.field().id, &column);
    }
  }

  std::string_view Print(std::string_view residual, int64_t row) override {
    out_.clear();
    for (ProgramReader in(residual);;) {
      const Step step = in.NextStep();
      out_ += step.literal;
      if (step.opcode == Opcode::kEnd) return out_;
      const auto column = by_id_.find(step.field);
      if (step.opcode > Opcode::kQuoted || column == by_id_.end()) {
        ThrowDamagedResidual("it refers to what no CSV record has");
      }
      PrintField(*column->second, row, step);
    }
  }

 private:
  void PrintField(const ColumnView& column, int64_t row, const Step& step) {
    if (column.IsNull(row)) return;
    if (step.opcode == Opcode::kBare) {
      return PrintScalar(column.type(), column.Cell(row), step.style, out_);
    }
    text_.clear();
    PrintScalar(column.type(), column.Cell(row), step.style, text_);
    PrintCsvQuoted(text_, out_);
  }

  const std::vector<ColumnView> columns_;
  std::unordered_map<FieldId, const ColumnView*> by_id_;
  std::string text_;
  std::string out_;
};

}  // namespace

std::unique_ptr<ValuePrinter> MakeCsvPrinter(const Schema& schema, const arrow::RecordBatch& rows) {
  return std::make_unique<CsvPrinter>(schema, rows);
}

}  // namespace weir::codec
