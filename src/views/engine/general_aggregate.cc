// Any of DuckDB's aggregates under the general rule. Its states live only while a batch of groups
// is evaluated, and take each group's rows one by one in a fixed order.
#include <fmt/ranges.h>

#include <unordered_set>

#include "views/engine/aggregate.h"
#include "views/engine/general_rule.h"

namespace weir::views::engine {
namespace {

using duckdb::data_ptr_t;
using duckdb::FlatVector;

// One aggregate's state for each of at most a chunk of groups.
class States {
 public:
  States(ClientContext& context, const duckdb::BoundAggregateExpression& bound, size_t count)
      : function_(bound.function),
        count_(count),
        arena_(duckdb::BufferAllocator::Get(context)),
        input_(bound.bind_info.get(), arena_),
        all_(LogicalType::POINTER) {
    const idx_t size = duckdb::AlignValue<idx_t, alignof(Int128)>(function_.state_size(function_));
    memory_.resize(count * size / sizeof(Int128));
    for (size_t i = 0; i < count; ++i) {
      const auto state = reinterpret_cast<data_ptr_t>(memory_.data()) + (i * size);
      function_.initialize(function_, state);
      FlatVector::GetData<data_ptr_t>(all_)[i] = state;
    }
  }

  States(const States&) = delete;

  ~States() {
    if (function_.destructor != nullptr) function_.destructor(all_, input_, count_);
  }

  // The rows have their groups' numbers in place of weights.
  void Update(DataChunk& rows, const Places& arguments) {
    Vector states(LogicalType::POINTER);
    const int64_t* groups = WeightsOf(rows);
    for (idx_t i = 0; i < rows.size(); ++i) {
      FlatVector::GetData<data_ptr_t>(states)[i] = FlatVector::GetData<data_ptr_t>(all_)[groups[i]];
    }
    std::vector<Vector> values;
    values.reserve(arguments.size());
    for (const idx_t column : arguments) values.emplace_back(rows.data[column]);
    function_.update(values.data(), input_, values.size(), states, rows.size());
  }

  void Finalize(Vector& result) { function_.finalize(all_, input_, result, count_, 0); }

 private:
  const duckdb::AggregateFunction& function_;
  const size_t count_;
  duckdb::ArenaAllocator arena_;
  duckdb::AggregateInputData input_;
  std::vector<Int128> memory_;
  Vector all_;
};

class GeneralAggregate final : public GeneralRule {
 public:
  GeneralAggregate(const OperatorPtr& input, Places keys, std::vector<AggregateCall> calls)
      : GeneralRule(input, {.keys = std::move(keys)}, true),
        calls_(std::move(calls)),
        input_types_(TypesOf(input->columns)) {
    columns = Pick(input->columns, grouping_.keys);
    const Places key = FirstPlaces(columns.size());
    unique_keys.emplace_back(key.begin(), key.end());
    determined = std::ranges::none_of(TypesOf(columns), IsLoose);
    for (const AggregateCall& call : calls_) {
      columns.push_back({call.bound->function.name, call.bound->return_type});
      determined &= IsDetermined(call.bound->function, call.bound->children);
    }
  }

  std::string Describe() const override {
    const Columns& input = inputs[0]->columns;
    std::vector<std::string> texts;
    texts.reserve(calls_.size());
    for (const AggregateCall& call : calls_) {
      texts.push_back(
          fmt::format("{}({}{}{}){}", call.bound->function.name,
                      call.bound->IsDistinct() ? "DISTINCT " : "", NamesOf(input, call.arguments),
                      call.order.empty() ? "" : " ORDER BY " + NamesOf(input, call.order),
                      call.filter ? " if " + NamesOf(input, Places{*call.filter}) : ""));
    }
    return fmt::format("recompute {}{}", fmt::join(texts, ", "), DescribeGrouping());
  }

  std::string Advise() const override {
    return fmt::format("this aggregate cannot take a row out again{}, which must fit in memory",
                       grouping_.keys.empty()
                           ? " and has no GROUP BY, so any change reads all of its rows"
                           : ", so a change reads all rows of its group");
  }

  std::vector<InputColumn> SourcesOf(idx_t column) const override {
    if (column >= grouping_.keys.size()) return {};
    return {{0, grouping_.keys[column]}};
  }

 private:
  // A row as one call takes it.
  struct Turn {
    int64_t group;
    const Row* row;
    std::string_view order;
    int64_t times;
  };

  void Apply(Workspace& work, std::span<const Group> groups, const Emit& emit) const override {
    std::vector<std::string> results = KeysOf(work, groups);
    std::vector<Turn> all;
    for (int64_t group = 0; group < std::ssize(groups); ++group) {
      for (const Row& row : groups[group]) all.push_back({group, &row, {}, row.weight});
    }

    std::deque<States> states;
    std::vector<size_t> plain;
    for (size_t i = 0; i < calls_.size(); ++i) {
      const AggregateCall& call = calls_[i];
      states.emplace_back(work.context(), *call.bound, groups.size());
      if (!call.filter && call.order.empty() && !call.bound->IsDistinct()) {
        plain.push_back(i);
        continue;
      }
      Feed(work, Arrange(work, call, all),
           [&](DataChunk& rows) { states[i].Update(rows, call.arguments); });
    }
    if (!plain.empty()) {
      Feed(work, all, [&](DataChunk& rows) {
        for (const size_t i : plain) states[i].Update(rows, calls_[i].arguments);
      });
    }

    for (size_t i = 0; i < calls_.size(); ++i) {
      DataChunk values;
      values.Initialize(work.context(), {calls_[i].bound->return_type});
      states[i].Finalize(values.data[0]);
      values.SetCardinality(groups.size());
      const RowEncoder encoder(values, {0}, Form::kExact);
      for (size_t group = 0; group < groups.size(); ++group) encoder.Append(group, results[group]);
    }
    for (const std::string& result : results) emit(result, "", 1);
  }

  // As the first row of each group has them.
  std::vector<std::string> KeysOf(Workspace& work, std::span<const Group> groups) const {
    if (grouping_.keys.empty()) return std::vector<std::string>(groups.size());
    std::vector<std::string> keys;
    RowDecoder decoder(work.context(), input_types_, [&](DataChunk& rows) {
      RowEncoder encoder(rows, grouping_.keys, Form::kExact);
      for (idx_t i = 0; i < rows.size(); ++i) keys.emplace_back(encoder.Encode(i));
    });
    for (const Group& group : groups) decoder.Add(group[0].bytes.row, 1);
    decoder.Flush();
    return keys;
  }

  // Applies the call's FILTER, ORDER BY and DISTINCT.
  std::vector<Turn> Arrange(Workspace& work, const AggregateCall& call,
                            const std::vector<Turn>& all) const {
    Arena arena;
    std::vector<std::pair<Turn, std::string_view>> kept;  // With its group and arguments.
    std::string identity;
    RowDecoder decoder(work.context(), input_types_, [&](DataChunk& rows) {
      const SortKeys sort_keys(rows, call.order);
      const RowEncoder arguments(rows, call.bound->IsDistinct() ? call.arguments : Places(),
                                 Form::kKey);
      const int64_t* places = WeightsOf(rows);
      for (idx_t i = 0; i < rows.size(); ++i) {
        if (call.filter && (FlatVector::IsNull(rows.data[*call.filter], i) ||
                            !FlatVector::GetData<bool>(rows.data[*call.filter])[i])) {
          continue;
        }
        Turn turn = all[places[i]];
        turn.order = arena.Keep(sort_keys[i]);
        identity.clear();
        PutInteger(turn.group, identity);
        arguments.Append(i, identity);
        kept.emplace_back(turn, arena.Keep(identity));
      }
    });
    for (int64_t i = 0; i < std::ssize(all); ++i) decoder.Add(all[i].row->bytes.row, i);
    decoder.Flush();
    std::ranges::stable_sort(kept, {}, [](const auto& entry) {
      return std::pair(entry.first.group, entry.first.order);
    });

    std::vector<Turn> turns;
    std::unordered_set<std::string_view> seen;
    for (const auto& [turn, values] : kept) {
      if (!call.bound->IsDistinct()) {
        turns.push_back({turn.group, turn.row, {}, turn.times});
      } else if (seen.insert(values).second) {
        turns.push_back({turn.group, turn.row, {}, 1});
      }
    }
    return turns;
  }

  void Feed(Workspace& work, const std::vector<Turn>& turns, const Sink& update) const {
    RowDecoder decoder(work.context(), input_types_, update);
    for (const Turn& turn : turns) {
      work.CheckCancelled();
      for (int64_t i = 0; i < turn.times; ++i) decoder.Add(turn.row->bytes.row, turn.group);
    }
    decoder.Flush();
  }

  const std::vector<AggregateCall> calls_;
  const Types input_types_;
};

}  // namespace

OperatorPtr MakeGeneralAggregate(const OperatorPtr& input, Places keys,
                                 std::vector<AggregateCall> calls) {
  return std::make_shared<GeneralAggregate>(input, std::move(keys), std::move(calls));
}

}  // namespace weir::views::engine
