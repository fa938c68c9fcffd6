// Builds a batch of a table's rows. The caller sets a row's own columns, then commits it with the
// system's or abandons it.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "codec/column_builder.h"
#include "codec/decoder.h"

namespace weir::codec {

class RowBuilder {
 public:
  explicit RowBuilder(Layout layout);

  const Layout& layout() const { return layout_; }

  // Those of the user. Their addresses never change.
  std::vector<ColumnBuilder>& columns() { return columns_; }

  // Also the slot of the row being built.
  size_t row_count() const { return row_count_; }

  // `value_bytes` is about what the row's text and elements take.
  void Commit(const Record& record, const Origin& origin, std::optional<std::string_view> residual,
              size_t value_bytes);
  void Abandon();

  // Counts the room that nulls take too.
  bool full() const { return size_bytes_ + residuals_.dictionary_bytes() >= kBatchBytes; }

  // `older` has a schema that this one's only appends fields to, which its rows will be null in.
  bool HasRoomFor(const RowBuilder& older) const { return SizeBytesWith(older) < kBatchBytes; }
  void Adopt(RowBuilder&& older);

  // Leaves the builder empty.
  Batch Finish();

 private:
  static constexpr size_t kBatchBytes = 4_MiB;

  ColumnBuilder& system(SystemColumn column) { return system_[static_cast<size_t>(column)]; }
  size_t SizeBytesWith(const RowBuilder& older) const;
  void SetHeaders(const std::vector<Header>& headers);

  Layout layout_;
  std::vector<ColumnBuilder> columns_;
  std::vector<ColumnBuilder> system_;  // All but the last, the residual.
  ResidualColumnBuilder residuals_;
  size_t row_bytes_ = sizeof(int32_t);
  size_t row_count_ = 0;
  size_t size_bytes_ = 0;
};

}  // namespace weir::codec
