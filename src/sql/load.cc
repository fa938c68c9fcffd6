#include "sql/load.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

#include <utility>

#include "codec/rekeyer.h"
#include "codec/text_options.h"
#include "sql/duck/column_list.h"
#include "sql/errors.h"
#include "sql/line_splitter.h"
#include "sql/load_losses.h"
#include "sql/load_notice.h"
#include "sql/load_rows.h"
#include "sql/names.h"
#include "sql/results.h"
#include "table/files/flusher.h"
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

// A table that exists can do without them, as it must if no table could have such columns.
std::vector<Field> ListedFields(const std::string& columns) try {
  return columns.empty() ? std::vector<Field>() : duck::ParseColumnList(columns);
} catch (const Error&) {
  return {};
}

bool KeepsJsonRecords(codec::Format format) {
  using enum codec::Format;
  return format == kUndecided || format == kJson || format == kRaw;
}

class Load final : public Outcome {
 public:
  Load(table::Store& store, const std::vector<std::string>& search_path, const command::Load& load,
       const Rights& rights, std::function<void(std::string)> notify)
      : store_(store), rights_(rights), notify_(std::move(notify)), transaction_(store) {
    const auto definitions = transaction_.definitions();
    table_ = FindTable(*definitions, search_path, load.table);
    if (table_ == nullptr) {
      TableName name = NameForNewTable(*definitions, search_path, load.table);
      Require(access::Action::kCreate, access::Object::Namespace(name.ns));
      table_ = transaction_.CreateTable(DefineLoadedTable(std::move(name), load.columns));
      rights.access().Created(rights.principal(), access::Object::Of(*table_), &transaction_);
      if (load.columns.empty()) losses_.emplace();
    } else {
      Require(access::Action::kInsert, access::Object::Of(*table_));
      table_->definition()->RequireWritable();
      TakeLayout(table_->CurrentLayout(table::Side::kRows));
      TakeListed(ListedFields(load.columns));
    }
    transaction_.Unpin();
  }

  bool wants_input() const override { return true; }
  void Feed(std::string_view bytes) override { lines_.Feed(bytes); }

 private:
  void Require(access::Action action, access::Object object) {
    rights_.Require(action, object);
    privilege_ = action;
    object_ = std::move(object);
  }

  void TakeLayout(const codec::Layout& layout) {
    last_id_before_ = layout.schema->last_id();
    if (KeepsJsonRecords(layout.format)) return;
    row_schema_ = layout.schema;
    if (!row_schema_->columns().empty()) return;
    throw Failure(kUndefinedColumn, "{} takes its columns from {} records, and has had none yet",
                  table_->name(), codec::NameOf(layout.format));
  }

  void TakeListed(std::vector<Field> listed) {
    const codec::DecoderState state = CurrentState();
    if (state.layout.format == codec::Format::kRaw) return;
    listed_ = std::move(listed);
    if (listed_.empty()) {
      losses_.emplace();
    } else {
      rekeyer_.emplace(listed_, state);
    }
  }

  codec::DecoderState CurrentState() const {
    if (row_schema_) return StateForRows(*table_, row_schema_);
    return table_->flusher().contents().Current()->decoding->decoder;
  }

  void Add(std::string_view line, int64_t number) {
    if (rekeyer_) line = rekeyer_->Apply(line);
    if (losses_) losses_->Add(line);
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
    rights_.Require(privilege_, object_);
    if (const std::optional<Version> version = transaction_.Commit()) Report(*version);
    if (privilege_ == access::Action::kCreate) {
      rights_.access().RecordChange(rights_.principal(), "CREATE TABLE",
                                    access::Object::Of(*table_), "by a load");
    }
    return fmt::format("COPY {}", record_count_);
  }

  // The load has committed, so nothing here may make it look failed.
  void Report(Version version) try {
    ReportMisfits(version);
    for (std::string& notice : FindLosses()) notify_(std::move(notice));
    if (row_schema_ && record_count_ > 0) TellOfJsonRows();
  } catch (const Error& error) {
    notify_(fmt::format("cannot tell whether records went to {}$errors: {}", table_->name().name,
                        error.what()));
  }

  void ReportMisfits(Version version) {
    const table::Pin pin = store_.PinLatest();
    const Misfits misfits = FindMisfitsOfVersion(table_->Read(pin, table::Side::kErrors), version);
    if (misfits.count == 0) return;
    notify_(MisfitNotice(misfits.count, record_count_, table_->name().name, misfits.example));
  }

  void TellOfJsonRows() const {
    const auto definition = table_->definition();
    if (definition->key || codec::TextOptions::Of(definition->format_options).sql_rows_as_csv)
      return;
    const bool is_csv = definition->format == codec::Format::kCsv;
    notify_(fmt::format("consumers of {} get these rows as JSON, unlike its other records{}",
                        table_->name().name,
                        is_csv ? "; sql_rows = 'csv' changes that for later ones" : ""));
  }

  // Once the table has decoded the records.
  std::vector<std::string> FindLosses() const {
    const codec::DecoderState state = CurrentState();
    if (!losses_) return DescribeLosses(listed_, *state.layout.schema, last_id_before_);
    const auto definition = table_->definition();
    return DescribeLosses(
        *losses_, state, !definition->key || definition->key->format == codec::ChangeFormat::kJson);
  }

  table::Store& store_;
  const Rights& rights_;

  // What let it start, and is asked again before it commits.
  access::Action privilege_ = access::Action::kAdminister;
  access::Object object_;

  const std::function<void(std::string)> notify_;
  table::Transaction transaction_;
  table::TablePtr table_;
  SchemaPtr row_schema_;  // Null unless the records must be written as rows.

  FieldId last_id_before_;
  std::vector<Field> listed_;  // The records' fields, if COLUMNS gave them for a table that exists.
  std::optional<codec::Rekeyer> rekeyer_;
  std::optional<codec::JsonLosses> losses_;  // If only the values can tell what is lost.
  LineSplitter lines_{[this](std::string_view line, int64_t number) { Add(line, number); }};
  int64_t record_count_ = 0;

  codec::RecordBatchBuilder batch_;
  int64_t time_ms_ = 0;
  int64_t first_line_ = 0;
  int64_t last_line_ = 0;
};

}  // namespace

std::unique_ptr<Result> LoadLines(table::Store& store, const std::vector<std::string>& search_path,
                                  const command::Load& load, const Rights& rights,
                                  std::function<void(std::string)> notify) {
  return std::make_unique<Load>(store, search_path, load, rights, std::move(notify));
}

}  // namespace weir::sql
