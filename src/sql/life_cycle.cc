#include "sql/life_cycle.h"

#include <algorithm>
#include <thread>

#include "base/text.h"
#include "queue/queue.h"
#include "queue/transactions.h"
#include "sql/errors.h"
#include "sql/names.h"
#include "sql/rights.h"
#include "table/dropped_tables.h"
#include "table/store.h"
#include "table/table.h"

namespace weir::sql {
namespace {

Report::Cell TimeOrNull(const std::optional<Timestamp>& time) {
  return time ? Report::Cell(*time) : Report::Cell();
}

Report::Row WatermarkRow(table::Table& table, Timestamp now) {
  const table::Watermark mark = table.CurrentWatermark();
  std::optional<Timestamp> latest;
  int64_t active = 0;
  for (const table::Watermark::Partition& partition : mark.partitions()) {
    latest = std::max(latest, partition.latest_event);
    active += mark.IsActive(partition, now) ? 1 : 0;
  }
  return {table.name().ns,          table.name().name,  mark.rule().column,
          TimeOrNull(mark.At(now)), TimeOrNull(latest), latest ? active : 0};
}

access::Object KeptObject(const table::KeptTable& table) {
  return {access::Object::Kind::kTable, table.definition.name, table.definition.id};
}

class LifeCycle final : public Extension {
 public:
  explicit LifeCycle(queue::Queue& queue) : queue_(queue), store_(queue.store()) {}

  // UNDROP TABLE name [AT VERSION n], or the same with PURGE
  std::optional<ExtensionStatement> Parse(TokenStream tokens, std::string_view) override {
    const bool undrop = tokens.Accept({"undrop"});
    if (!undrop && !tokens.Accept({"purge"})) return std::nullopt;
    tokens.Expect({"table"});
    const QualifiedName name = tokens.TakeTableName();
    std::optional<int64_t> version;
    if (tokens.Accept({"at", "version"})) {
      if (tokens.Peek().kind == TokenKind::kNumber) version = ParseInteger(tokens.Peek().text);
      if (!version) throw tokens.Unexpected("a version");
      tokens.Take();
    }
    tokens.ExpectEnd();
    const auto run = [=, this](Invocation& invocation) {
      const std::vector<access::Object> found = FindKept(invocation, name, version);
      if (undrop) {
        invocation.Require(access::Action::kDrop, found.back());
        invocation.Require(access::Action::kCreate, found.back());
        Undrop(found.back().table);
      } else {
        for (const access::Object& kept : found) invocation.Require(access::Action::kDrop, kept);
        Purge(found, invocation);
      }
      return Answer();
    };
    return ExtensionStatement{.tag = undrop ? "UNDROP TABLE" : "PURGE TABLE",
                              .footing = Footing::kAlone,
                              .run = run,
                              .authorize = CheckedAsItRuns};
  }

  std::vector<Report> SystemViews() override {
    using enum TypeKind;
    return {{"dropped_tables",
             {{"schema"},
              {"name"},
              {"version", kLong},
              {"dropped_at", kTimestampTz},
              {"kept_until", kTimestampTz}},
             nullptr,
             [this](const Viewer& viewer) { return DroppedRows(viewer); }},
            {"watermarks",
             {{"schema"},
              {"name"},
              {"column_name"},
              {"watermark", kTimestampTz},
              {"latest_event", kTimestampTz},
              {"active_partitions", kInt}},
             nullptr,
             [this](const Viewer& viewer) { return WatermarkRows(viewer); }}};
  }

 private:
  // Upkeep on any node holds a table for moments, and such a hold must not leave its files behind.
  void Purge(std::vector<access::Object> left, Invocation& invocation) const {
    constexpr std::chrono::seconds kReadersAwaited{2};
    constexpr std::chrono::milliseconds kPause{20};
    table::DroppedTables& dropped = store_.dropped_tables();
    const auto purge = [&] {
      for (const access::Object& kept : left) dropped.Purge(kept.table);
      std::erase_if(left, [&](const auto& kept) { return !dropped.Contains(kept.table); });
    };
    purge();
    // The tables are given up by now, so a cancel only ends the wait.
    const auto deadline = std::chrono::steady_clock::now() + kReadersAwaited;
    while (!left.empty() && !invocation.cancelled() &&
           std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(kPause);
      purge();
    }
    store_.Scrub();
    if (left.empty()) return;
    invocation.Notify(fmt::format(
        "{} is still being read, and its files will go when that has ended", left.front().name));
  }

  // The drop forgot such a transaction's batches, so it would commit only its later ones.
  void RequireNoTransactionIn(TableId table) const {
    for (const auto& [id, state] : queue_.transactions().List()) {
      if (std::ranges::count(state.partitions, table, &queue::TopicPartition::table) == 0) continue;
      throw Error(ErrorKind::kUnavailable,
                  "the Kafka transaction {} wrote to the table before its drop; let it end first",
                  id);
    }
  }

  void Undrop(TableId table) try {
    RequireNoTransactionIn(table);
    store_.dropped_tables().Undrop(table)->Flush();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kConflict) throw;
    throw Failure(kDuplicateTable, "{}; drop that first", error.what());
  }

  // Those in the first schema that has any, oldest first.
  std::vector<access::Object> FindKept(const Invocation& invocation, const QualifiedName& name,
                                       std::optional<int64_t> version) const {
    const std::vector<table::KeptTable> kept = store_.dropped_tables().List();
    for (const TableName& wanted : CandidateNames(invocation.search_path(), name)) {
      std::vector<access::Object> found;
      for (const table::KeptTable& table : kept) {
        const TableName& had = table.definition.name;
        if (FoldCase(had.ns) == FoldCase(wanted.ns) &&
            FoldCase(had.name) == FoldCase(wanted.name) &&
            version.value_or(table.version.value()) == table.version.value()) {
          found.push_back(KeptObject(table));
        }
      }
      if (!found.empty()) return found;
    }
    throw Failure(kUndefinedTable, "no such dropped table is kept; see sys.dropped_tables");
  }

  std::vector<Report::Row> DroppedRows(const Viewer& viewer) const {
    std::vector<Report::Row> rows;
    for (const table::KeptTable& table : store_.dropped_tables().List()) {
      if (!viewer.access.Allows(viewer.principal, access::Action::kSee, KeptObject(table)))
        continue;
      rows.push_back({table.definition.name.ns, table.definition.name.name, table.version.value(),
                      table.dropped_at, table.kept_until()});
    }
    return rows;
  }

  std::vector<Report::Row> WatermarkRows(const Viewer& viewer) const {
    const Timestamp now = store_.clock().Now();
    std::vector<Report::Row> rows;
    for (const table::TablePtr& table : viewer.definitions.Tables()) {
      // The latest event's time is one of the table's values.
      if (!table->definition()->watermark.column.empty() &&
          viewer.access.Allows(viewer.principal, access::Action::kSelect,
                               access::Object::Of(*table))) {
        rows.push_back(WatermarkRow(*table, now));
      }
    }
    return rows;
  }

  queue::Queue& queue_;
  table::Store& store_;
};

}  // namespace

std::unique_ptr<Extension> MakeLifeCycleExtension(queue::Queue& queue) {
  return std::make_unique<LifeCycle>(queue);
}

}  // namespace weir::sql
