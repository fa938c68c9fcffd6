#include "codec/renderer.h"

#include <arrow/record_batch.h>

#include "codec/column_view.h"
#include "codec/json_printer.h"
#include "codec/scalar_text.h"

namespace weir::codec {

class Renderer::Impl {
 public:
  Impl(Layout layout, Batch rows)
      : layout_(std::move(layout)),
        rows_(std::move(rows)),
        timestamps_(View(SystemColumn::kTimestamp)),
        keys_(View(SystemColumn::kKey)),
        headers_(View(SystemColumn::kHeaders)) {
    if (layout_.format == Format::kRaw) {
      raw_values_.emplace(layout_.schema->columns().at(0), *rows_->column_data().at(0));
    } else {
      json_.emplace(*layout_.schema, *rows_);
    }
  }

  Record& Render(int64_t row) {
    WEIR_ASSERT(row >= 0 && row < rows_->num_rows());
    const std::optional<std::string_view> micros = timestamps_.CellOrNull(row);
    record_.timestamp_ms = micros ? ToMillis(FromMicros(FromCell<int64_t>(*micros))) : -1;
    record_.key = keys_.CellOrNull(row);
    record_.value = json_ ? json_->Print(row) : raw_values_->CellOrNull(row);
    record_.headers.clear();
    if (!headers_.IsNull(row)) RenderHeaders(row);
    return record_;
  }

 private:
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
  Record record_;
};

Renderer::Renderer(const Layout& layout, Batch rows)
    : impl_(std::make_unique<Impl>(layout, std::move(rows))) {}

Renderer::~Renderer() = default;

Record& Renderer::Render(int64_t row) { return impl_->Render(row); }

}  // namespace weir::codec
