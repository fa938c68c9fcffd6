#include "codec/avro_rows.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "base/error.h"
#include "codec/framed/avro.h"
#include "codec/framed/binding.h"

namespace weir::codec {

struct AvroRows::Parts {
  WriterSchemaPtr writer;
  SchemaPtr schema;
  PlanNode root;
  std::vector<ColumnBuilder> columns;
  size_t row_bytes = 1;
  size_t row_count = 0;
  RowFiller row;
};

AvroRows::AvroRows(std::string_view schema_json, SchemaPtr declared)
    : parts_(std::make_unique<Parts>()) {
  Parts& parts = *parts_;
  parts.writer = CompileSchema({SchemaType::kAvro, std::string(schema_json)});
  const DecoderState state = DecoderState::Initial(Format::kAvro, std::move(declared));
  Binding binding = BindValue(*parts.writer->root, state, {});
  parts.schema = binding.grown.value_or(state).layout.schema;
  parts.root = std::move(binding.root);
  for (const Field& column : parts.schema->columns()) {
    parts.row_bytes += parts.columns.emplace_back(column).SlotBytes();
  }
  LinkPlan(parts.root, parts.schema->columns(), parts.columns);
}

AvroRows::~AvroRows() = default;

SchemaPtr AvroRows::schema() const { return parts_->schema; }

void AvroRows::Add(std::string_view block, int64_t count) {
  Parts& parts = *parts_;
  parts.row.Start(block.size());
  WireInput in = parts.row.Input(block);
  try {
    for (int64_t i = 0; i < count; ++i, ++parts.row_count) {
      parts.row.Charge(parts.row_bytes);
      DecodeAvro(parts.root, in, parts.row_count, parts.row);
      CheckRequired(parts.schema->columns(), parts.columns, parts.row_count);
    }
  } catch (const Error&) {
    for (ColumnBuilder& column : parts.columns) column.Truncate(parts.row_count);
    throw;
  }
  in.RequireDone();
}

Batch AvroRows::Finish() {
  Parts& parts = *parts_;
  const arrow::FieldVector fields = ToArrow(parts.schema->columns());
  const size_t rows = std::exchange(parts.row_count, 0);
  arrow::ArrayDataVector arrays;
  for (ColumnBuilder& column : parts.columns) {
    arrays.push_back(column.Finish(fields[arrays.size()]->type(), rows));
  }
  return arrow::RecordBatch::Make(arrow::schema(fields), static_cast<int64_t>(rows),
                                  std::move(arrays));
}

}  // namespace weir::codec
