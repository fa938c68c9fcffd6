#include "unit/table/table_reading.h"

#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>
#include <gtest/gtest.h>

#include "base/unwrap.h"
#include "codec/renderer.h"
#include "iceberg/position_deletes.h"
#include "table/batches.h"
#include "table/files/flusher.h"
#include "table/table.h"

namespace weir::test {

Records RecordsOf(const table::Scan& scan) {
  Records records;
  const Schema& schema = *scan.layout.schema;
  for (const table::Source& source : scan.sources) {
    const BatchStream next = table::ReadVisible(source, scan.layout);
    while (const Batch rows = next()) {
      codec::Renderer renderer(scan.layout, rows);
      const auto partitions = table::Int32Column(*rows, schema.IndexOf(SystemColumn::kPartition));
      const auto offsets = table::Int64Column(*rows, schema.IndexOf(SystemColumn::kOffset));
      for (int64_t row = 0; row < rows->num_rows(); ++row) {
        const table::RowId id =
            table::MakeRowId(PartitionId(partitions[row]), Offset(offsets[row]));
        const bool added = records.emplace(id, renderer.Render(row).value.value_or("null")).second;
        EXPECT_TRUE(added) << "offset " << offsets[row] << " shows twice";
      }
    }
  }
  EXPECT_EQ(std::ssize(records), scan.VisibleRowCount());
  return records;
}

Records RecordsAt(const table::Pin& pin, const table::TablePtr& table) {
  Records records = RecordsOf(table->Read(pin, table::Side::kRows));
  Records errors = RecordsOf(table->Read(pin, table::Side::kErrors));
  records.merge(errors);
  EXPECT_TRUE(errors.empty()) << "a record is on both sides";
  return records;
}

Records RecordsInLake(FileSystem& files, catalog::Catalog& catalog, const TableName& table) {
  Records records;
  for (const table::Side side : {table::Side::kRows, table::Side::kErrors}) {
    const auto location = catalog.MetadataLocation(table::IcebergName(table, side));
    if (!location) continue;
    const iceberg::Table lake = iceberg::Table::Load(files, *location);
    table::Scan scan{.layout = side == table::Side::kRows
                                   ? codec::Layout{codec::Format::kJson, lake.schema()}
                                   : codec::ErrorsLayout()};
    const auto live = lake.LiveFiles();
    for (const auto& file : live) {
      if (file->content != iceberg::Content::kData) continue;
      table::Source source = table::Piece(files, scan.layout, file).Surviving();
      for (const auto& deletes : live) {
        if (deletes->referenced_location != file->location) continue;
        EXPECT_FALSE(source.hidden) << "two delete files for " << file->location;
        source.hidden = std::make_shared<const std::vector<int64_t>>(
            iceberg::ReadPositionDeletes(files, deletes->location));
      }
      scan.sources.push_back(std::move(source));
    }
    records.merge(RecordsOf(scan));
  }
  return records;
}

std::vector<std::string> Values(table::Store& store, std::string_view topic) {
  const table::Pin pin = store.PinLatest();
  std::vector<std::string> values;
  for (const auto& [id, value] : RecordsAt(pin, pin.definitions().FindTopic(topic))) {
    values.push_back(value);
  }
  return values;
}

const SchemaPtr& NumbersSchema() {
  static const SchemaPtr kSchema = Schema::Declare({{.name = "n", .type = {TypeKind::kLong}}});
  return kSchema;
}

Batch Numbers(int64_t first, int64_t count) {
  arrow::Int64Builder numbers;
  for (int64_t n = first; n < first + count; ++n) Unwrap(numbers.Append(n));
  return arrow::RecordBatch::Make(arrow::schema(ToArrow(NumbersSchema()->columns())), count,
                                  {Unwrap(numbers.Finish())});
}

}  // namespace weir::test
