#include "codec/record_format.h"

namespace weir::codec {

void RowTarget::Evolve(DecoderState later) {
  RowBuilder grown(later.layout);
  if (later.layout.schema->Extends(*state_.layout.schema) && grown.HasRoomFor(rows_)) {
    grown.Adopt(std::move(rows_));
  } else {
    Flush();
  }
  rows_ = std::move(grown);
  state_ = std::move(later);
}

void RowTarget::Flush() {
  if (rows_.row_count() > 0) sink_({Side::kRows, rows_.layout(), rows_.Finish()});
}

}  // namespace weir::codec
