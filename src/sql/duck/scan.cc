#include "sql/duck/scan.h"

#include <duckdb/execution/partition_info.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>
#include <duckdb/planner/expression/bound_reference_expression.hpp>
#include <duckdb/planner/expression_iterator.hpp>
#include <duckdb/planner/filter/conjunction_filter.hpp>
#include <duckdb/storage/statistics/node_statistics.hpp>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "sql/duck/failures.h"
#include "sql/duck/file_scan.h"
#include "sql/duck/handover.h"
#include "sql/duck/key_probe.h"
#include "sql/duck/piece.h"
#include "sql/duck/pruning.h"
#include "sql/duck/statistics.h"
#include "sql/duck/types.h"
#include "table/activity.h"
#include "table/table.h"

namespace weir::sql::duck {
namespace {

using duckdb::column_t;
using duckdb::TableFilter;
using Labels = duckdb::InsertionOrderPreservingMap<std::string>;

// Past the ids that DuckDB's file readers give a meaning.
constexpr column_t kFirstSystemColumn = (column_t{1} << 63) + 256;

// Batches in memory are handed out in runs of about this many rows.
constexpr int64_t kRowsPerRun = 65'536;

// DuckDB restores the order of rows by numbering pieces. Each part has this many numbers.
constexpr idx_t kMaxPiecesPerPart = idx_t{1} << 20;

const table::Scan& RowsOf(optional_ptr<const duckdb::FunctionData> binding) {
  return *binding->Cast<ScanBinding>().scan;
}

// A file, whose row groups several threads may share, or a run of sources for one thread.
struct Part {
  idx_t number = 0;
  bool is_parquet = false;
  std::vector<const table::Source*> sources;
  int64_t row_count = 0;

  std::mutex mutex;
  std::shared_ptr<FileScan::File> file;
  idx_t pieces_taken = 0;
  bool exhausted = false;
};

// What the threads of one scan share.
class SharedScan final : public duckdb::GlobalTableFunctionState {
 public:
  SharedScan(ClientContext& context, const duckdb::TableFunctionInitInput& input)
      : context_(context), binding_(input.bind_data->Cast<ScanBinding>()) {
    for (const duckdb::ColumnIndex& column : input.column_indexes) AddSlot(column);
    output_ = input.projection_ids;
    if (output_.empty()) {
      for (idx_t i = 0; i < slots_.size(); ++i) output_.push_back(i);
    }
    if (input.filters) {
      for (const auto& [slot, filter] : input.filters->filters) {
        slots_[slot].filter = filter.get();
        slots_[slot].only_filters = !row_id_slot_ && std::ranges::count(output_, slot) == 0;
      }
    }
    if (row_id_slot_) {
      partition_slot_ = RequireSlot(SystemColumn::kPartition);
      offset_slot_ = RequireSlot(SystemColumn::kOffset);
    }
    probed_ = ProbeKeys(context_, binding_, slots_);
    if (probed_ != nullptr) {
      Assign(probed_->sources[0], false);
    } else {
      Divide();
      NoteFilters();
    }
    handover_.Give();
  }

  void Join() const { handover_.Take(); }

  idx_t MaxThreads() const override { return std::max<idx_t>(turns_.size(), 1); }

  const std::vector<Slot>& slots() const { return slots_; }
  const duckdb::vector<column_t>& output() const { return output_; }

  // Null when there is no work left.
  Part* NextPart() {
    const size_t turn = next_turn_++;
    return turn < turns_.size() ? turns_[turn] : nullptr;
  }

  // Null when the part has no more.
  std::unique_ptr<Piece> NextPiece(Part& part, duckdb::ExecutionContext& context, idx_t& number) {
    const std::scoped_lock lock(part.mutex);
    if (part.exhausted) return nullptr;
    part.exhausted = true;
    std::unique_ptr<Piece> piece;
    if (!part.is_parquet) {
      piece = ReadBatches(context_, slots_, scan_.layout, part.sources);
    } else if (part.file != nullptr || Open(part)) {
      piece = FileScan::NextRowGroup(part.file, context);
      part.exhausted = piece == nullptr;
      if (part.exhausted) part.file = nullptr;
    }
    if (piece != nullptr) number = (part.number * kMaxPiecesPerPart) + part.pieces_taken++;
    return piece;
  }

  void AddRowIds(DataChunk& rows) const {
    if (!row_id_slot_) return;
    rows.data[partition_slot_].Flatten(rows.size());
    rows.data[offset_slot_].Flatten(rows.size());
    const auto* partitions = duckdb::FlatVector::GetData<int32_t>(rows.data[partition_slot_]);
    const auto* offsets = duckdb::FlatVector::GetData<int64_t>(rows.data[offset_slot_]);
    auto* ids = duckdb::FlatVector::GetData<int64_t>(rows.data[*row_id_slot_]);
    for (idx_t i = 0; i < rows.size(); ++i) {
      ids[i] = table::MakeRowId(PartitionId(partitions[i]), Offset(offsets[i])).value();
    }
  }

  Labels Progress() const {
    Labels labels;
    if (probed_ != nullptr) {
      labels["Index Rows"] = fmt::to_string(probed_->VisibleRowCount());
    } else {
      labels["Files Read"] = fmt::format("{} of {}", files_read_.load(), file_count_);
    }
    if (files_ && files_->cached_row_groups() > 0) {
      labels["Cached Row Groups"] = fmt::to_string(files_->cached_row_groups());
    }
    return labels;
  }

 private:
  void AddSlot(const duckdb::ColumnIndex& column) {
    if (const std::optional<int> position = binding_.FieldOf(column.GetPrimaryIndex())) {
      const Field& field = scan_.layout.schema->fields().at(*position);
      slots_.push_back({&field, *position, DeclaredType(field.type), column});
    } else if (column.IsRowIdColumn()) {
      row_id_slot_ = slots_.size();
      slots_.push_back({.type = LogicalType::BIGINT});
    } else {
      slots_.push_back({.type = LogicalType::BOOLEAN});
    }
  }

  size_t RequireSlot(SystemColumn column) {
    for (size_t i = 0; i < slots_.size(); ++i) {
      if (slots_[i].field != nullptr && slots_[i].field->id == SystemField(column).id) return i;
    }
    AddSlot(duckdb::ColumnIndex(HiddenColumn(column)));
    return slots_.size() - 1;
  }

  // Null unless this is a query's own scan of a table's rows.
  table::Activity* activity() const {
    const bool counts = binding_.origin && binding_.origin->side == table::Side::kRows;
    return counts ? &binding_.origin->table->activity() : nullptr;
  }

  void NoteFilters() const {
    std::vector<std::string> columns;
    for (const Slot& slot : slots_) {
      if (slot.field && slot.filter && SeeksRange(*slot.filter))
        columns.push_back(slot.field->name);
    }
    if (activity() != nullptr && !columns.empty()) activity()->NoteFilter(std::move(columns));
  }

  void Divide() {
    std::map<const Schema*, bool> extended;
    for (const table::Source& source : scan_.sources) {
      if (source.file != nullptr) ++file_count_;
      if (!MayMatch(source, slots_)) continue;
      bool is_parquet = false;
      if (source.file != nullptr) {
        const auto [known, is_new] = extended.try_emplace(source.layout.schema.get());
        if (is_new) known->second = !scan_.layout.schema->ReplacesFieldsOf(*source.layout.schema);
        is_parquet = known->second && !source.needs_open;
        if (!is_parquet) ++files_read_;
      }
      Assign(source, is_parquet);
    }
  }

  void Assign(const table::Source& source, bool is_parquet) {
    if (is_parquet || parts_.empty() || parts_.back().is_parquet ||
        parts_.back().row_count >= kRowsPerRun) {
      Part& part = parts_.emplace_back();
      part.number = parts_.size() - 1;
      part.is_parquet = is_parquet;
      const size_t row_groups = is_parquet ? source.file->split_offsets.size() : 1;
      turns_.insert(turns_.end(), std::max<size_t>(row_groups, 1), &part);
    }
    parts_.back().sources.push_back(&source);
    parts_.back().row_count += source.row_count;
    if (is_parquet && !files_) files_.emplace(context_, slots_);
  }

  // Asks the filters again, since that of a top-N tightens as the scan goes on.
  bool Open(Part& part) {
    const table::Source& source = *part.sources[0];
    if (!MayMatch(source, slots_)) return false;
    part.file = files_->Open(source);
    if (source.hidden && activity() != nullptr) activity()->NoteWastefulRead(source.file->location);
    ++files_read_;
    return true;
  }

  ClientContext& context_;
  const ScanBinding& binding_;
  const table::Scan& scan_ = *binding_.scan;

  // If set, it is read instead.
  std::shared_ptr<const table::Scan> probed_;

  std::vector<Slot> slots_;
  duckdb::vector<column_t> output_;
  std::optional<size_t> row_id_slot_;
  size_t partition_slot_ = 0;
  size_t offset_slot_ = 0;

  std::optional<FileScan> files_;
  std::deque<Part> parts_;

  // Each part, once for every thread that may work on it.
  std::vector<Part*> turns_;
  std::atomic<size_t> next_turn_ = 0;

  size_t file_count_ = 0;
  std::atomic<size_t> files_read_ = 0;
  Handover handover_;
};

// One thread's share of a scan.
class ThreadScan final : public duckdb::LocalTableFunctionState {
 public:
  ThreadScan(duckdb::ExecutionContext& context, SharedScan& shared)
      : context_(context), shared_(shared) {
    shared_.Join();
    duckdb::vector<LogicalType> types;
    for (const Slot& slot : shared_.slots()) {
      if (slot.filter != nullptr) AddTests(types.size(), slot.type, *slot.filter);
      types.push_back(slot.type);
    }
    rows_.Initialize(context.client, types);
  }

  idx_t piece_number() const { return piece_number_; }

  void Read(DataChunk& output) {
    while (piece_ != nullptr || TakePiece()) {
      if (context_.client.interrupted) throw duckdb::InterruptException();
      rows_.Reset();
      piece_->Read(rows_);
      if (rows_.size() == 0) {
        piece_ = nullptr;
        continue;
      }
      shared_.AddRowIds(rows_);
      ApplyTests();
      if (rows_.size() > 0) return output.ReferenceColumns(rows_, shared_.output());
    }
  }

 private:
  struct Test {
    size_t slot;
    duckdb::unique_ptr<duckdb::Expression> condition;
    duckdb::unique_ptr<duckdb::ExpressionExecutor> executor;
  };

  // An optional filter is a hint for skipping files: the plan tests those rows again.
  void AddTests(size_t slot, const LogicalType& type, const TableFilter& filter) {
    if (filter.filter_type == duckdb::TableFilterType::CONJUNCTION_AND) {
      for (const auto& child : filter.Cast<duckdb::ConjunctionAndFilter>().child_filters) {
        AddTests(slot, type, *child);
      }
    } else if (filter.filter_type != duckdb::TableFilterType::OPTIONAL_FILTER) {
      auto condition = filter.ToExpression(duckdb::BoundReferenceExpression(type, slot));
      auto executor = make_uniq<duckdb::ExpressionExecutor>(context_.client, *condition);
      tests_.push_back({slot, std::move(condition), std::move(executor)});
    }
  }

  void ApplyTests() {
    for (const Test& test : tests_) {
      if (rows_.size() == 0 || piece_->AppliesFilter(test.slot)) continue;
      duckdb::SelectionVector passed(rows_.size());
      const idx_t count = test.executor->SelectExpression(rows_, passed);
      if (count < rows_.size()) rows_.Slice(passed, count);
    }
  }

  bool TakePiece() {
    while (part_ != nullptr || (part_ = shared_.NextPart()) != nullptr) {
      piece_ = shared_.NextPiece(*part_, context_, piece_number_);
      if (piece_ != nullptr) return true;
      part_ = nullptr;
    }
    return false;
  }

  duckdb::ExecutionContext& context_;
  SharedScan& shared_;
  std::vector<Test> tests_;

  Part* part_ = nullptr;
  std::unique_ptr<Piece> piece_;
  idx_t piece_number_ = 0;
  DataChunk rows_;
};

// DuckDB's own answer overlooks most casts that can fail.
bool MayThrow(const duckdb::Expression& expression) {
  bool may_throw = expression.GetExpressionClass() == duckdb::ExpressionClass::BOUND_CAST &&
                   !expression.Cast<duckdb::BoundCastExpression>().try_cast;
  duckdb::ExpressionIterator::EnumerateChildren(
      expression, [&](const duckdb::Expression& child) { may_throw |= MayThrow(child); });
  return may_throw || expression.CanThrow();
}

Labels LabelsOf(const ScanBinding& binding) {
  Labels labels;
  if (!binding.origin) return labels;
  const Origin& origin = *binding.origin;
  labels["Table"] = binding.entry ? binding.entry->name : origin.table->name().name;
  if (!binding.index_use.empty()) labels["Key Index"] = binding.index_use;
  if (origin.after) labels["After Version"] = fmt::to_string(origin.after->value());
  if (origin.at) labels["At Version"] = fmt::to_string(origin.at->value());
  return labels;
}

void AddEstimates(duckdb::TableFunction& function) {
  function.cardinality = [](ClientContext&, const duckdb::FunctionData* binding) {
    const auto count = static_cast<idx_t>(RowsOf(binding).VisibleRowCount());
    return make_uniq<duckdb::NodeStatistics>(count, count);
  };
  function.statistics = [](ClientContext&, const duckdb::FunctionData* bound, column_t column) {
    const auto& binding = bound->Cast<ScanBinding>();
    const std::optional<int> place = binding.FieldOf(column);
    const bool is_table = binding.origin && binding.origin->side == table::Side::kRows;
    if (!place || !is_table) return duckdb::unique_ptr<duckdb::BaseStatistics>();
    return StatisticsOf(*binding.scan, binding.scan->layout.schema->fields().at(*place));
  };
  // With this, count(*) reads nothing.
  function.get_partition_stats = [](ClientContext&, duckdb::GetPartitionStatsInput& input) {
    duckdb::PartitionStatistics all;
    all.count = RowsOf(input.bind_data).VisibleRowCount();
    all.count_type = duckdb::CountType::COUNT_EXACT;
    return duckdb::vector<duckdb::PartitionStatistics>{all};
  };
}

}  // namespace

std::optional<int> ScanBinding::FieldOf(column_t column) const {
  if (!duckdb::IsVirtualColumn(column)) {
    return fields.empty() ? static_cast<int>(column) : fields.at(column);
  }
  if (column - kFirstSystemColumn >= SystemFields().size()) return std::nullopt;
  return scan->layout.schema->IndexOf(static_cast<SystemColumn>(column - kFirstSystemColumn));
}

const Origin* OriginOf(const duckdb::LogicalGet& get) {
  const auto* binding = dynamic_cast<const ScanBinding*>(get.bind_data.get());
  return binding != nullptr && binding->origin ? &*binding->origin : nullptr;
}

const std::shared_ptr<const table::Scan>& ScanOf(const duckdb::LogicalGet& get) {
  return get.bind_data->Cast<ScanBinding>().scan;
}

std::optional<int> FieldOf(const duckdb::LogicalGet& get, column_t column) {
  return get.bind_data->Cast<ScanBinding>().FieldOf(column);
}

duckdb::unique_ptr<duckdb::LogicalGet> MakeScan(idx_t table_index,
                                                std::shared_ptr<const table::Scan> scan) {
  duckdb::vector<LogicalType> types;
  duckdb::vector<std::string> names;
  for (const Field& field : scan->layout.schema->fields()) {
    types.push_back(DeclaredType(field.type));
    names.push_back(field.name);
  }
  auto binding = make_uniq<ScanBinding>();
  binding->scan = std::move(scan);
  return make_uniq<duckdb::LogicalGet>(table_index, ScanFunction(), std::move(binding),
                                       std::move(types), std::move(names), HiddenColumns());
}

column_t HiddenColumn(SystemColumn column) {
  return kFirstSystemColumn + static_cast<column_t>(column);
}

duckdb::virtual_column_map_t HiddenColumns() {
  duckdb::virtual_column_map_t columns;
  column_t id = kFirstSystemColumn;
  for (const Field& field : SystemFields()) {
    columns.emplace(id++, duckdb::TableColumn(field.name, DeclaredType(field.type)));
  }
  columns.emplace(duckdb::COLUMN_IDENTIFIER_ROW_ID,
                  duckdb::TableColumn("rowid", LogicalType::ROW_TYPE));
  columns.emplace(duckdb::COLUMN_IDENTIFIER_EMPTY, duckdb::TableColumn("", LogicalType::BOOLEAN));
  return columns;
}

duckdb::TableFunction EntryFunction(const std::string& name, duckdb::table_function_t read,
                                    duckdb::table_function_init_global_t start) {
  duckdb::TableFunction function(name, {}, read, nullptr, start);
  function.projection_pushdown = true;
  function.get_bind_info = [](optional_ptr<duckdb::FunctionData> binding) {
    return duckdb::BindInfo(binding->Cast<EntryBinding>().table);
  };
  function.to_string = [](duckdb::TableFunctionToStringInput& input) {
    Labels labels;
    labels["Table"] = input.bind_data->Cast<EntryBinding>().table.name;
    return labels;
  };
  // The optimizer copies plans by serializing them, and does without when told this.
  function.serialize = [](duckdb::Serializer&, optional_ptr<duckdb::FunctionData>,
                          const duckdb::TableFunction&) {
    throw duckdb::NotImplementedException("a scan of Weir's tables cannot be serialized");
  };
  function.verify_serialization = false;
  return function;
}

duckdb::TableFunction ScanFunction() {
  duckdb::TableFunction function = EntryFunction(
      "weir_scan",
      [](ClientContext&, duckdb::TableFunctionInput& input, DataChunk& output) {
        Raising([&] { input.local_state->Cast<ThreadScan>().Read(output); });
      },
      [](ClientContext& context, duckdb::TableFunctionInitInput& input) {
        return Raising([&] {
          return duckdb::make_uniq_base<duckdb::GlobalTableFunctionState, SharedScan>(context,
                                                                                      input);
        });
      });
  function.get_bind_info = [](optional_ptr<duckdb::FunctionData> binding) {
    duckdb::TableCatalogEntry* entry = binding->Cast<ScanBinding>().entry;
    return entry ? duckdb::BindInfo(*entry) : duckdb::BindInfo(duckdb::ScanType::EXTERNAL);
  };
  function.to_string = [](duckdb::TableFunctionToStringInput& input) {
    return LabelsOf(input.bind_data->Cast<ScanBinding>());
  };
  function.init_local = [](duckdb::ExecutionContext& context, duckdb::TableFunctionInitInput&,
                           duckdb::GlobalTableFunctionState* shared) {
    return duckdb::make_uniq_base<duckdb::LocalTableFunctionState, ThreadScan>(
        context, shared->Cast<SharedScan>());
  };
  function.get_partition_data = [](ClientContext&, duckdb::TableFunctionGetPartitionInput& input) {
    return duckdb::OperatorPartitionData(input.local_state->Cast<ThreadScan>().piece_number());
  };
  function.dynamic_to_string = [](duckdb::TableFunctionDynamicToStringInput& input) {
    return input.global_state->Cast<SharedScan>().Progress();
  };
  function.filter_pushdown = true;
  function.filter_prune = true;

  // The Parquet reader may try a filter on values that only deleted rows have.
  function.pushdown_expression = [](ClientContext&, const duckdb::LogicalGet&,
                                    duckdb::Expression& condition) { return !MayThrow(condition); };
  AddEstimates(function);
  return function;
}

}  // namespace weir::sql::duck
