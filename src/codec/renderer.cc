#include "codec/renderer.h"

#include <arrow/record_batch.h>

#include <array>

#include "codec/column_view.h"
#include "codec/csv_format.h"
#include "codec/framed/plan_printer.h"
#include "codec/json_printer.h"
#include "codec/scalar_text.h"

namespace weir::codec {

class Renderer::Impl {
 public:
  Impl(Layout layout, Batch rows, const RenderOptions* keyed)
      : layout_(std::move(layout)),
        rows_(std::move(rows)),
        timestamps_(View(SystemColumn::kTimestamp)),
        keys_(View(SystemColumn::kKey)),
        headers_(View(SystemColumn::kHeaders)) {
    if (keyed != nullptr) {
      const std::vector<ColumnView> columns = ViewColumns(*layout_.schema, *rows_);
      WEIR_ASSERT(keyed->first_column <= columns.size());
      value_columns_.assign(columns.begin() + static_cast<ptrdiff_t>(keyed->first_column),
                            columns.end());
      for (const size_t place : keyed->key) key_columns_.push_back(columns.at(place));
    } else if (layout_.format == Format::kRaw) {
      raw_values_.emplace(layout_.schema->columns().at(0), *rows_->column_data().at(0));
    } else {
      json_.emplace(*layout_.schema, *rows_);
      residuals_.emplace(*layout_.schema, *rows_);
    }
  }

  Record& Render(int64_t row) {
    RenderTombstone(row);
    if (json_) {
      record_.value = PrintByResidual(row);
    } else {
      record_.value =
          raw_values_ ? raw_values_->CellOrNull(row) : Print(value_columns_, row, value_);
    }
    return record_;
  }

  Record& RenderTombstone(int64_t row) {
    WEIR_ASSERT(row >= 0 && row < rows_->num_rows());
    const std::optional<std::string_view> micros = timestamps_.CellOrNull(row);
    record_.timestamp_ms = micros ? ToMillis(FromMicros(FromCell<int64_t>(*micros))) : -1;
    record_.key = key_columns_.empty() ? keys_.CellOrNull(row) : Print(key_columns_, row, key_);
    record_.value.reset();
    record_.headers.clear();
    if (!headers_.IsNull(row)) RenderHeaders(row);
    return record_;
  }

 private:
  std::optional<std::string_view> PrintByResidual(int64_t row) {
    const std::string_view residual = residuals_->At(row).value_or("");
    const auto kind =
        residual.empty() ? ResidualKind::kJson : static_cast<ResidualKind>(residual[0]);
    if (kind == ResidualKind::kVerbatim) return residual.substr(1);
    if (kind < ResidualKind::kCsv || kind > ResidualKind::kProtobuf) return json_->Print(row);
    std::unique_ptr<ValuePrinter>& printer = printers_.at(static_cast<size_t>(kind));
    if (!printer && kind == ResidualKind::kCsv) printer = MakeCsvPrinter(*layout_.schema, *rows_);
    if (!printer) printer = MakePlanPrinter(kind, *layout_.schema, *rows_);
    return printer->Print(residual.substr(1), row);
  }

  static std::string_view Print(const std::vector<ColumnView>& columns, int64_t row,
                                std::string& out) {
    out.clear();
    PrintObject(columns, row, out);
    return out;
  }

  ColumnView View(SystemColumn column) const {
    return {SystemField(column), *rows_->column_data().at(layout_.schema->IndexOf(column))};
  }

  void RenderHeaders(int64_t row) {
    const std::vector<ColumnView>& pair = headers_.children()[0].children();
    for (auto [slot, end] = headers_.Span(row); slot < end; ++slot) {
      record_.headers.push_back({pair[0].Cell(slot), pair[1].CellOrNull(slot)});
    }
  }

  Layout layout_;
  Batch rows_;
  ColumnView timestamps_;
  ColumnView keys_;
  ColumnView headers_;
  std::optional<ColumnView> raw_values_;
  std::optional<JsonPrinter> json_;
  std::optional<ResidualColumnView> residuals_;
  std::array<std::unique_ptr<ValuePrinter>, static_cast<size_t>(ResidualKind::kProtobuf) + 1>
      printers_;
  Record record_;

  // Of a keyed table.
  std::vector<ColumnView> key_columns_;
  std::vector<ColumnView> value_columns_;
  std::string key_;
  std::string value_;
};

Renderer::Renderer(const Layout& layout, Batch rows)
    : impl_(std::make_unique<Impl>(layout, std::move(rows), nullptr)) {}

Renderer::Renderer(const Layout& layout, Batch rows, const RenderOptions& keyed)
    : impl_(std::make_unique<Impl>(layout, std::move(rows), &keyed)) {}

Renderer::~Renderer() = default;

Record& Renderer::Render(int64_t row) { return impl_->Render(row); }

Record& Renderer::RenderTombstone(int64_t row) { return impl_->RenderTombstone(row); }

}  // namespace weir::codec
