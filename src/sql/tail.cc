#include "sql/tail.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/builder_time.h>
#include <arrow/record_batch.h>

#include <chrono>

#include "base/unwrap.h"
#include "queue/cursor.h"
#include "schema/type_map.h"
#include "sql/errors.h"

namespace weir::sql {
namespace {

constexpr std::chrono::seconds kMaxSilence(1);
constexpr std::chrono::milliseconds kCancelLatency(100);

std::shared_ptr<arrow::Schema> TailSchema() {
  arrow::FieldVector fields;
  for (const ResultColumn& column : TailColumns()) {
    fields.push_back(arrow::field(column.name, ToArrow(StoredType(column.type.name))));
  }
  return arrow::schema(fields);
}

class Tail final : public Result {
 public:
  Tail(queue::Queue& queue, TableId table, queue::Cursor::Start start,
       const std::atomic<bool>& cancelled)
      : cursor_(queue, table, start), cancelled_(cancelled) {}

  const std::vector<ResultColumn>& columns() const override { return TailColumns(); }
  std::string tag() const override { return "TAIL"; }

  Batch Next() override {
    const auto add = std::bind_front(&Tail::Add, this);
    const auto deadline = std::chrono::steady_clock::now() + kMaxSilence;
    while (cursor_.Poll(kCancelLatency, add) == 0 && std::chrono::steady_clock::now() < deadline) {
      if (cancelled_) throw Cancelled();
    }
    const int64_t count = offsets_.length();
    return arrow::RecordBatch::Make(
        schema_, count,
        {Unwrap(partitions_.Finish()), Unwrap(offsets_.Finish()), Unwrap(times_.Finish()),
         Unwrap(keys_.Finish()), Unwrap(values_.Finish())});
  }

 private:
  void Add(PartitionId partition, Offset offset, const codec::Record& record) {
    Unwrap(partitions_.Append(partition.value()));
    Unwrap(offsets_.Append(offset.value()));
    Unwrap(times_.Append(ToMicros(FromMillis(record.timestamp_ms))));
    Unwrap(record.key ? keys_.Append(*record.key) : keys_.AppendNull());
    Unwrap(record.value ? values_.Append(*record.value) : values_.AppendNull());
  }

  queue::Cursor cursor_;
  const std::atomic<bool>& cancelled_;
  const std::shared_ptr<arrow::Schema> schema_ = TailSchema();

  arrow::Int32Builder partitions_;
  arrow::Int64Builder offsets_;
  arrow::TimestampBuilder times_{schema_->field(2)->type(), arrow::default_memory_pool()};
  arrow::BinaryBuilder keys_;
  arrow::BinaryBuilder values_;
};

}  // namespace

const std::vector<ResultColumn>& TailColumns() {
  static const std::vector<ResultColumn> kColumns = {{"partition", {"INTEGER"}},
                                                     {"offset", {"BIGINT"}},
                                                     {"timestamp", {"TIMESTAMP WITH TIME ZONE"}},
                                                     {"key", {"BLOB"}},
                                                     {"value", {"BLOB"}}};
  return kColumns;
}

std::unique_ptr<Result> TailRecords(queue::Queue& queue, TableId table, bool from_beginning,
                                    const std::atomic<bool>& cancelled) {
  using Start = queue::Cursor::Start;
  return std::make_unique<Tail>(queue, table, from_beginning ? Start::kBeginning : Start::kEnd,
                                cancelled);
}

}  // namespace weir::sql
