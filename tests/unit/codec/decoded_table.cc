#include "decoded_table.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <numeric>
#include <set>

#include "base/units.h"
#include "base/unwrap.h"
#include "codec/json_printer.h"
#include "codec/renderer.h"
#include "codec/scalar_text.h"
#include "schema/type_map.h"

namespace weir::codec {

RecordBatch BatchOf(const Values& values) {
  RecordBatchBuilder builder;
  for (const Value& value : values) {
    builder.Add({.offset_delta = builder.record_count(), .timestamp_ms = 1000, .value = value});
  }
  return RecordBatch::Parse(Buffer(std::move(builder).Finish()), 1_GiB);
}

Field Column(std::string name, Type type, bool required) {
  return {.name = std::move(name), .type = std::move(type), .required = required};
}

Field Column(std::string name, std::string_view sql, bool required) {
  return Column(std::move(name), StoredType(sql), required);
}

Type Decimal(int precision, int scale) { return {TypeKind::kDecimal, precision, scale}; }

Type ListOf(Type element) {
  return {.kind = TypeKind::kList, .children = {Column("element", std::move(element))}};
}

Type MapOf(Type key, Type value) {
  return {.kind = TypeKind::kMap,
          .children = {Column("key", std::move(key), true), Column("value", std::move(value))}};
}

Type StructOf(std::vector<Field> fields) {
  return {.kind = TypeKind::kStruct, .children = std::move(fields)};
}

DecodedTable::DecodedTable(DecoderState state) { Start(std::move(state)); }

DecodedTable::DecodedTable(std::vector<Field> declared)
    : DecodedTable(DecoderState::Initial(Format::kJson, Schema::Declare(std::move(declared)))) {}

void DecodedTable::Start(DecoderState state) {
  decoder_ = std::make_unique<Decoder>(std::move(state), [this](Decoded decoded) {
    Unwrap(decoded.rows->ValidateFull());
    EXPECT_GT(decoded.rows->num_rows(), 0);
    EXPECT_TRUE(decoded.rows->schema()->Equals(*decoded.layout.schema->arrow(), true));
    batches_.push_back(std::move(decoded));
  });
}

void DecodedTable::Restart() {
  Finish();
  DecoderState parsed = DecoderState::Parse(state().Serialize());
  parsed.schemas = state().schemas;
  Start(std::move(parsed));
}

Origin DecodedTable::NextOrigin(int64_t count) {
  return {PartitionId(3), std::exchange(next_offset_, next_offset_ + count), Version(7)};
}

void DecodedTable::Add(const RecordBatch& records) {
  decoder_->Add(records, NextOrigin(records.header().record_count));
}

void DecodedTable::Insert(const Batch& rows, const SchemaPtr& schema) {
  decoder_->AddRows(rows, schema, NextOrigin(rows->num_rows()), FromMicros(5'000'999));
  Finish();
  produced_ = Replay(false);
}

void DecodedTable::Produce(const Values& values) {
  Add(BatchOf(values));
  Finish();
  produced_.insert(produced_.end(), values.begin(), values.end());
  for (const bool conformed : {false, true}) {
    const Values replayed = Replay(conformed);
    ASSERT_EQ(replayed.size(), produced_.size());
    for (size_t i = 0; i < replayed.size(); ++i) ASSERT_EQ(replayed[i], produced_[i]) << conformed;
  }
}

Decoded DecodedTable::Conformed(const Decoded& decoded) const {
  if (decoded.side == Side::kErrors) return decoded;
  Batch rows = Conform(decoded.rows, decoded.layout, state().layout);
  Unwrap(rows->ValidateFull());
  return {decoded.side, state().layout, std::move(rows)};
}

std::string DecodedTable::Columns() const {
  Texts columns;
  for (const Field& field : state().layout.schema->columns()) {
    columns.push_back(field.name + " " + ToSql(field.type));
  }
  return fmt::format("{}", fmt::join(columns, ", "));
}

Texts DecodedTable::ValuesOf(const std::string& column, Side side) const {
  Texts values;
  for (const Decoded& decoded : batches_) {
    if (decoded.side != side) continue;
    const auto array = Conformed(decoded).rows->GetColumnByName(column);
    if (!array) throw Error(ErrorKind::kNotFound, "no column {} among {}", column, Columns());
    for (int64_t row = 0; row < array->length(); ++row) {
      values.push_back(Unwrap(array->GetScalar(row))->ToString());
    }
  }
  return values;
}

Values DecodedTable::Replay(bool conformed) const {
  Values values(next_offset_.value(), "never rendered");
  int64_t count = 0;
  for (const Decoded& stored : batches_) {
    const Decoded decoded = conformed ? Conformed(stored) : stored;
    const ColumnView offsets(SystemField(SystemColumn::kOffset),
                             *decoded.rows->GetColumnByName("__offset")->data());
    Renderer renderer(decoded.layout, decoded.rows);
    for (int64_t row = 0; row < decoded.rows->num_rows(); ++row, ++count) {
      values.at(FromCell<int64_t>(offsets.Cell(row))) = renderer.Render(row).value;
    }
  }
  EXPECT_EQ(count, next_offset_.value());
  return values;
}

Texts DecodedTable::Rows() const {
  Texts rows;
  for (const Decoded& stored : batches_) {
    if (stored.side == Side::kErrors) continue;
    const Decoded decoded = Conformed(stored);
    const std::vector<ColumnView> columns = ViewColumns(*decoded.layout.schema, *decoded.rows);
    for (int64_t row = 0; row < decoded.rows->num_rows(); ++row) {
      PrintObject(columns, row, rows.emplace_back());
    }
  }
  return rows;
}

std::vector<std::string> DecodedTable::Residuals() const {
  std::vector<std::string> residuals;
  for (const Decoded& decoded : batches_) {
    if (decoded.side == Side::kErrors) continue;
    const ResidualColumnView column(*decoded.layout.schema, *decoded.rows);
    for (int64_t row = 0; row < decoded.rows->num_rows(); ++row) {
      residuals.emplace_back(column.At(row).value_or(""));
    }
  }
  return residuals;
}

size_t DecodedTable::DistinctResiduals() const {
  const std::vector<std::string> residuals = Residuals();
  return std::set(residuals.begin(), residuals.end()).size();
}

Batch DecodedTable::UserColumns() const {
  WEIR_ASSERT(batches_.size() == 1);
  std::vector<int> indexes(batches_[0].layout.schema->columns().size());
  std::iota(indexes.begin(), indexes.end(), 0);
  return Unwrap(batches_[0].rows->SelectColumns(indexes));
}

}  // namespace weir::codec
