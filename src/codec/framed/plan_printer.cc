#include "codec/framed/plan_printer.h"

#include <unordered_map>

#include "codec/framed/avro.h"
#include "codec/framed/protobuf.h"
#include "codec/residual.h"

namespace weir::codec {
namespace {

class PlanPrinter final : public ValuePrinter {
 public:
  PlanPrinter(ResidualKind kind, const Schema& schema, const arrow::RecordBatch& rows)
      : print_(kind == ResidualKind::kAvro ? PrintAvro : PrintProtobuf),
        columns_(ViewColumns(schema, rows)) {}

  std::string_view Print(std::string_view residual, int64_t row) override try {
    ByteReader in(residual);
    out_.Truncate(0);
    out_.Append(in.Sized());
    const PlanNode& root = PlanOf(in.Sized());
    const std::string_view trace = in.Sized();
    Printing printing{!trace.empty(), ByteReader(trace), ExtrasReader(in.rest()), out_, scratch_};
    print_(root, row, printing);
    return out_.view();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCorrupt) throw;
    ThrowDamagedResidual(error.what());
  }

 private:
  const PlanNode& PlanOf(std::string_view program) {
    if (last_ == nullptr || last_->first != program) {
      auto found = plans_.find(program);
      if (found == plans_.end())
        found = plans_.emplace(program, ParseProgram(program, columns_)).first;
      last_ = &*found;
    }
    return last_->second;
  }

  using Plans = std::unordered_map<std::string_view, PlanNode>;  // By programs in the rows.

  void (*const print_)(const PlanNode&, int64_t, Printing&);
  const std::vector<ColumnView> columns_;
  Plans plans_;
  const Plans::value_type* last_ = nullptr;
  ByteBuffer out_;
  std::string scratch_;
};

}  // namespace

std::unique_ptr<ValuePrinter> MakePlanPrinter(ResidualKind kind, const Schema& schema,
                                              const arrow::RecordBatch& rows) {
  return std::make_unique<PlanPrinter>(kind, schema, rows);
}

}  // namespace weir::codec
