#include "sql/load.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

#include <utility>

#include "sql/duck/column_list.h"
#include "sql/errors.h"
#include "sql/line_splitter.h"
#include "sql/load_notice.h"
#include "sql/load_rows.h"
#include "sql/names.h"
#include "sql/results.h"
#include "table/table.h"
#include "table/transaction.h"

namespace weir::sql {
namespace {

constexpr size_t kBatchBytes = 1_MiB;

struct Misfits {
  int64_t count = 0;
  std::string example;  // The reason of one.
};

Misfits FindMisfitsOfVersion(const table::Scan& errors, Version version) {
  constexpr int kReasonColumn = 1;
  const int column = errors.layout.schema->IndexOf(SystemColumn::kVersion);
  Misfits misfits;
  for (const table::Source& source : errors.sources) {
    if (version < source.bounds.min_version || version > source.bounds.max_version) continue;
    const BatchStream next = table::ReadVisible(source, errors.layout);
    while (const Batch rows = next()) {
      const arrow::Int64Array versions(rows->column_data(column));
      for (int64_t row = 0; row < versions.length(); ++row) {
        if (versions.Value(row) != version.value() || misfits.count++ > 0) continue;
        misfits.example = arrow::StringArray(rows->column_data(kReasonColumn)).GetString(row);
      }
    }
  }
  return misfits;
}

table::TableDefinition DefineLoadedTable(TableName name, const std::string& columns) {
  table::TableDefinition definition{.name = std::move(name), .format = codec::Format::kJson};
  if (columns.empty()) return definition;
  definition.declared = Schema::Declare(duck::ParseColumnList(columns));
  // As a table that infers its columns would, it takes those that later files bring.
  definition.format_options.emplace("schema_evolution", "true");
  return definition;
}

bool KeepsJsonRecords(codec::Format format) {
  using enum codec::Format;
  return format == kUndecided || format == kJson || format == kRaw;
}

class Load final : public Outcome {
 public:
  Load(table::Store& store, const std::vector<std::string>& search_path, const command::Load& load,
       std::function<void(std::string)> notify)
      : store_(store), notify_(std::move(notify)), transaction_(store) {
    const auto definitions = transaction_.definitions();
    table_ = FindTable(*definitions, search_path, load.table);
    if (table_ == nullptr) {
      table_ = transaction_.CreateTable(
          DefineLoadedTable(NameForNewTable(*definitions, search_path, load.table), load.columns));
    } else {
      TakeLayout(table_->CurrentLayout(table::Side::kRows));
    }
    table_->definition()->RequireWritable();
    transaction_.Unpin();
  }

  bool wants_input() const override { return true; }
  void Feed(std::string_view bytes) override { lines_.Feed(bytes); }

 private:
  void TakeLayout(const codec::Layout& layout) {
    if (KeepsJsonRecords(layout.format)) return;
    row_schema_ = layout.schema;
    if (!row_schema_->columns().empty()) return;
    throw Failure(kUndefinedColumn, "{} takes its columns from {} records, and has had none yet",
                  table_->name(), codec::NameOf(layout.format));
  }

  void Add(std::string_view line, int64_t number) {
    if (batch_.record_count() == 0) {
      first_line_ = number;
      time_ms_ = ToMillis(store_.clock().Now());
    }
    last_line_ = number;
    batch_.Add({.offset_delta = batch_.record_count(), .timestamp_ms = time_ms_, .value = line});
    ++record_count_;
    if (batch_.size_bytes() >= kBatchBytes) InsertBatch();
  }

  void InsertBatch() {
    if (batch_.record_count() == 0) return;
    const auto records = codec::RecordBatch::Parse(
        Buffer(std::exchange(batch_, codec::RecordBatchBuilder()).Finish()), 2 * kMaxLineBytes);
    if (row_schema_) return RefuseFor(InsertAsRows(transaction_, table_, row_schema_, records));
    if (table_->definition()->on_error == table::OnError::kReject) {
      RefuseFor(table_->FindMisfit(records));
    }
    transaction_.InsertRecords(table_, records);
  }

  void RefuseFor(const std::optional<std::string>& misfit) const {
    if (!misfit) return;
    throw Failure(kInvalidTextRepresentation,
                  "a record in lines {} to {} does not fit {}, so nothing was loaded: {}",
                  first_line_, last_line_, table_->name(), *misfit);
  }

  std::string Complete() override {
    lines_.Finish();
    InsertBatch();
    if (const std::optional<Version> version = transaction_.Commit()) ReportMisfits(*version);
    return fmt::format("COPY {}", record_count_);
  }

  // The load has committed, so nothing here may make it look failed.
  void ReportMisfits(Version version) {
    const std::string& name = table_->name().name;
    try {
      const table::Pin pin = store_.PinLatest();
      const Misfits misfits =
          FindMisfitsOfVersion(table_->Read(pin, table::Side::kErrors), version);
      if (misfits.count == 0) return;
      notify_(MisfitNotice(misfits.count, record_count_, name, misfits.example));
    } catch (const Error& error) {
      notify_(fmt::format("cannot tell whether records went to {}$errors: {}", name, error.what()));
    }
  }

  table::Store& store_;
  const std::function<void(std::string)> notify_;
  table::Transaction transaction_;
  table::TablePtr table_;
  SchemaPtr row_schema_;  // Null unless the records must be written as rows.

  LineSplitter lines_{[this](std::string_view line, int64_t number) { Add(line, number); }};
  int64_t record_count_ = 0;

  codec::RecordBatchBuilder batch_;
  int64_t time_ms_ = 0;
  int64_t first_line_ = 0;
  int64_t last_line_ = 0;
};

}  // namespace

std::unique_ptr<Result> LoadLines(table::Store& store, const std::vector<std::string>& search_path,
                                  const command::Load& load,
                                  std::function<void(std::string)> notify) {
  return std::make_unique<Load>(store, search_path, load, std::move(notify));
}

}  // namespace weir::sql
