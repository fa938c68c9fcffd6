// Reads rows that come as Arrow batches. Small batches share a chunk.
#include <arrow/record_batch.h>

#include "sql/duck/arrow_vectors.h"
#include "sql/duck/piece.h"
#include "sql/duck/types.h"

namespace weir::sql::duck {
namespace {

class BatchPiece final : public Piece {
 public:
  BatchPiece(ClientContext& context, std::span<const Slot> slots, const codec::Layout& layout,
             std::span<const table::Source* const> sources)
      : context_(context), slots_(slots), layout_(layout), sources_(sources) {
    duckdb::vector<LogicalType> types;
    for (const Slot& slot : slots_) {
      types.push_back(slot.field ? StorageType(slot.field->type) : slot.type);
    }
    stored_.Initialize(context_, types);
  }

  void Read(DataChunk& rows) override {
    stored_.Reset();
    idx_t size = 0;
    while (size < STANDARD_VECTOR_SIZE && FindRows()) {
      const idx_t count = std::min<idx_t>(STANDARD_VECTOR_SIZE - size, batch_->num_rows() - row_);
      for (size_t i = 0; i < slots_.size(); ++i) {
        if (slots_[i].field == nullptr) continue;
        ImportValues(*batch_->column_data(slots_[i].position), row_, count, stored_.data[i], size);
      }
      row_ += static_cast<int64_t>(count);
      size += count;
    }
    for (size_t i = 0; i < slots_.size() && size > 0; ++i) {
      if (slots_[i].field != nullptr) Convert(context_, stored_.data[i], rows.data[i], size);
    }
    rows.SetCardinality(size);
  }

 private:
  // Moves on until `batch_` has a row at `row_`. False at the end.
  bool FindRows() {
    while (batch_ == nullptr || row_ == batch_->num_rows()) {
      row_ = 0;
      batch_ = stream_ ? stream_() : nullptr;
      if (batch_ != nullptr) continue;
      stream_ = nullptr;
      if (sources_.empty()) return false;
      stream_ = table::ReadVisible(*sources_.front(), layout_);
      sources_ = sources_.subspan(1);
    }
    return true;
  }

  ClientContext& context_;
  const std::span<const Slot> slots_;
  const codec::Layout& layout_;

  std::span<const table::Source* const> sources_;  // Those not yet opened.
  BatchStream stream_;
  Batch batch_;
  int64_t row_ = 0;
  DataChunk stored_;
};

}  // namespace

std::unique_ptr<Piece> ReadBatches(ClientContext& context, std::span<const Slot> slots,
                                   const codec::Layout& layout,
                                   std::span<const table::Source* const> sources) {
  return std::make_unique<BatchPiece>(context, slots, layout, sources);
}

}  // namespace weir::sql::duck
