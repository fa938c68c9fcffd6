// Prints the rows of Avro and Protobuf records, by the programs in their residuals.
#pragma once

#include <memory>
#include <string>

#include "codec/column_view.h"
#include "codec/framed/cells.h"
#include "codec/framed/plan.h"
#include "codec/record_format.h"

namespace weir::codec {

// `kind` is kAvro or kProtobuf.
std::unique_ptr<ValuePrinter> MakePlanPrinter(ResidualKind kind, const Schema& schema,
                                              const arrow::RecordBatch& rows);

// One record being printed.
struct Printing {
  // Of a scalar that is not null. Valid until the next call.
  WireValue ValueOf(const PlanNode& node, int64_t slot) {
    if (node.restated) return extras.NextValue();
    return ToWire(node.scalar, node.view->type(), node.view->Cell(slot), extras, scratch);
  }

  bool traced;
  ByteReader trace;
  ExtrasReader extras;
  ByteBuffer& out;
  std::string& scratch;
};

}  // namespace weir::codec
