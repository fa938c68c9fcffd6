// Every version of a table, and every pair of versions, against a model that keeps them all.
#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>
#include <gmock/gmock.h>

#include <random>

#include "base/unwrap.h"
#include "codec/column_view.h"
#include "kv/database.h"
#include "support/errors.h"
#include "support/test_store.h"
#include "table/batches.h"
#include "table/changes.h"
#include "table/contents.h"
#include "table/keyed/key_index.h"
#include "table/transaction.h"
#include "unit/table/table_reading.h"

namespace weir::table {
namespace {

using codec::ChangeKind;
using test::Fails;
using Row = std::pair<int64_t, int64_t>;

// How many times each row is there.
using Rows = std::map<Row, int>;

enum class Kind { kPlain, kKeyed, kBag };

const SchemaPtr& Pairs() {
  static const SchemaPtr kSchema = Schema::Declare(
      {{.name = "k", .type = {TypeKind::kLong}}, {.name = "v", .type = {TypeKind::kLong}}});
  return kSchema;
}

Batch BatchOf(const std::vector<Row>& rows) {
  arrow::Int64Builder keys;
  arrow::Int64Builder values;
  for (const auto& [key, value] : rows) {
    Unwrap(keys.Append(key));
    Unwrap(values.Append(value));
  }
  return arrow::RecordBatch::Make(arrow::schema(ToArrow(Pairs()->columns())), std::ssize(rows),
                                  {Unwrap(keys.Finish()), Unwrap(values.Finish())});
}

void Count(Rows& rows, Row row, int weight) {
  rows[row] += weight;
  if (rows[row] == 0) rows.erase(row);
}

// A change counts for or against, as its `__op` says.
void Count(Rows& rows, const Scan& scan, int weight = 1) {
  const bool of_changes = IsChangesLayout(scan.layout);
  const int first = of_changes ? kChangeColumnCount : 0;
  int64_t seen = 0;
  for (const Source& source : scan.sources) {
    const BatchStream next = ReadVisible(source, scan.layout);
    while (const Batch batch = next()) {
      const codec::ColumnView ops(scan.layout.schema->columns()[0], *batch->column_data(0));
      for (int64_t i = 0; i < batch->num_rows(); ++i, ++seen) {
        Count(rows, {Int64Column(*batch, first)[i], Int64Column(*batch, first + 1)[i]},
              of_changes && ops.Cell(i)[0] == '-' ? -weight : weight);
      }
    }
  }
  EXPECT_EQ(seen, scan.VisibleRowCount());
}

Rows RowsOf(const Scan& scan) {
  Rows rows;
  Count(rows, scan);
  return rows;
}

class HistorySimulation {
 public:
  HistorySimulation(Kind kind, uint64_t seed)
      : kind_(kind), random_(seed), test_({.state = &state_, .background_work = false}) {
    TableDefinition definition{.name = {"main", "t"},
                               .partitions = 1 + static_cast<int32_t>(seed % 3),
                               .format = codec::Format::kJson,
                               .declared = Pairs()};
    if (kind != Kind::kPlain) definition.key.emplace();
    if (kind == Kind::kKeyed) definition.key->columns = {"k"};
    Transaction transaction(store());
    id_ = transaction.CreateTable(definition)->id();
    versions_[transaction.Commit().value()] = {};
  }

  void Step() {
    const uint64_t choice = Below(20);
    if (choice < 11) return Write();
    if (choice < 13) return table()->Flush();
    if (choice < 15) return Merge(Below(2) == 0 ? Side::kRows : Side::kChanges);
    if (choice < 16) return Restart();
    if (choice < 17) return store().Checkpoint();
    Check();
  }

  void Check() {
    const auto from = RandomVersion();
    const auto to = RandomVersion();
    const Pin pin = store().PinAt(to->first);
    ASSERT_EQ(RowsOf(table()->Read(pin, Side::kRows)), to->second) << "at " << to->first.value();
    if (kind_ == Kind::kKeyed) CheckLookups(pin, to->second);
    if (from->first > to->first) return;

    Rows by_delta = from->second;
    const Delta delta = table()->Changes(from->first, pin);
    Count(by_delta, delta.removed, -1);
    for (const auto& [row, copies] : by_delta) ASSERT_GT(copies, 0) << "removed, and never there";
    Count(by_delta, delta.added);
    ASSERT_EQ(by_delta, to->second);

    Rows by_log = from->second;
    Count(by_log, table()->ChangeLog(from->first, pin));
    ASSERT_EQ(by_log, to->second);
  }

 private:
  Store& store() const { return *test_.store; }
  TablePtr table() const { return store().definitions()->FindTable(id_); }
  uint64_t Below(uint64_t limit) { return random_() % limit; }
  int64_t Small() { return static_cast<int64_t>(Below(kind_ == Kind::kBag ? 3 : 12)); }

  std::map<Version, Rows>::const_iterator RandomVersion() {
    return std::prev(versions_.end(), 1 + static_cast<int>(Below(1 + Below(versions_.size()))));
  }

  void Write() {
    Rows rows = versions_.rbegin()->second;
    Transaction transaction(store());
    for (uint64_t left = 1 + Below(3); left > 0; --left) {
      if (Below(25) == 0) {
        transaction.Truncate(table());
        rows.clear();
      } else {
        kind_ == Kind::kPlain ? WritePlain(transaction, rows) : WriteChanges(transaction, rows);
      }
      if (Below(3) == 0) {
        ASSERT_EQ(RowsOf(transaction.Read(table(), Side::kRows)), rows);
      }
    }
    if (const auto version = transaction.Commit()) versions_[*version] = rows;
  }

  void WritePlain(Transaction& transaction, Rows& rows) {
    const int64_t doomed = Small();
    std::vector<RowId> ids;
    for (const auto& [id, text] : test::RecordsOf(transaction.Read(table(), Side::kRows))) {
      if (text.starts_with(fmt::format(R"({{"k":{},)", doomed))) ids.push_back(id);
    }
    transaction.Delete(table(), ids);
    std::erase_if(rows, [&](const auto& row) { return row.first.first == doomed; });

    std::vector<Row> added(Below(5));
    for (Row& row : added) Count(rows, row = {Small(), Small()}, 1);
    transaction.Insert(table(), Pairs(), BatchOf(added));
  }

  void WriteChanges(Transaction& transaction, Rows& rows) {
    std::vector<Row> changed(Below(12));
    std::vector<ChangeKind> kinds;
    for (Row& row : changed) {
      row = {Small(), Small()};
      kinds.push_back(Below(3) == 0 ? ChangeKind::kErase : ChangeKind::kPut);
      if (kind_ == Kind::kKeyed) {
        std::erase_if(rows, [&](const auto& held) { return held.first.first == row.first; });
      }
      if (kinds.back() == ChangeKind::kPut) {
        Count(rows, row, 1);
      } else if (rows.contains(row)) {
        Count(rows, row, -1);
      }
    }
    transaction.Change(table(), {Pairs(), BatchOf(changed), kinds});
  }

  void Merge(Side side) {
    std::vector<std::string> some;
    for (const LakeFile& file : table()->LakeFiles(side)) {
      if (Below(3) > 0) some.push_back(file.file->location);
    }
    EXPECT_EQ(table()->MergeFiles(side, some), !some.empty());
  }

  // The index is then as the last flush left it, gone, or as an earlier flush left it.
  void Restart() {
    test_.store.reset();
    const std::string name = KeyIndex::NameOf(id_);
    const uint64_t fate = Below(3);
    if (fate == 0) state_.Remove(name);
    if (fate == 1) {
      const auto map = state_.Open(name);
      std::map<std::string, std::string> entries;
      map->Scan("", "", [&](auto key, auto value) { return entries.emplace(key, value).second; });
      const std::string label = map->label();
      map->Clear();
      for (const auto& [key, value] : old_entries_) map->Put(key, value);
      map->MakeCut()->Save(old_label_);
      std::tie(old_entries_, old_label_) = std::pair(entries, label);
    }
    test_.Restart();
  }

  void CheckLookups(const Pin& pin, const Rows& rows) {
    const auto pairs_in = [](const Batch& batch) {
      std::vector<Row> found;
      found.reserve(batch->num_rows());
      for (int64_t i = 0; i < batch->num_rows(); ++i) {
        found.emplace_back(Int64Column(*batch, 0)[i], Int64Column(*batch, 1)[i]);
      }
      return found;
    };
    const int64_t low = Small();
    const int64_t count = 1 + Small();
    std::vector<Row> expected;
    for (const auto& [row, copies] : rows) {
      if (row.first >= low && row.first < low + count) expected.push_back(row);
    }
    constexpr std::array kFields = {0, 1};
    ASSERT_EQ(pairs_in(table()->Lookup(pin, *test::Numbers(low, count), *Pairs(), kFields)),
              expected);
    const Batch bounds = Unwrap(BatchOf({{low, 0}, {low + count - 1, 0}})->RemoveColumn(1));
    ASSERT_EQ(pairs_in(table()->LookupRange(pin, *bounds, 99, *Pairs(), kFields)), expected);
    if (!expected.empty()) {
      ASSERT_EQ(table()->LookupRange(pin, *bounds, expected.size() - 1, *Pairs(), kFields),
                nullptr);
    }
  }

  const Kind kind_;
  std::mt19937_64 random_;
  kv::Database state_{{}};
  test::TestStore test_;
  TableId id_;
  std::map<Version, Rows> versions_;
  std::map<std::string, std::string> old_entries_;
  std::string old_label_;
};

class EveryKind : public testing::TestWithParam<Kind> {};
INSTANTIATE_TEST_SUITE_P(History, EveryKind,
                         testing::Values(Kind::kPlain, Kind::kKeyed, Kind::kBag));

TEST_P(EveryKind, ReadsAnyVersionThroughFlushesMergesAndRestarts) {
  for (uint64_t seed = 0; seed < 8 && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    HistorySimulation simulation(GetParam(), seed);
    for (int step = 0; step < 120 && !HasFailure(); ++step) simulation.Step();
    for (int check = 0; check < 20 && !HasFailure(); ++check) simulation.Check();
  }
}

struct ThreeRows : testing::Test {
  ThreeRows() {
    test.Produce("t", {R"({"n":0})", R"({"n":1})", R"({"n":2})"});
    before = test.store->PinLatest().version();
  }

  TablePtr table() const { return test.store->definitions()->FindTopic("t"); }
  int64_t RowsAt(const Pin& pin) const { return table()->Read(pin, Side::kRows).VisibleRowCount(); }

  Version RemoveFirst(void (Transaction::*remove)(const TablePtr&, std::span<const RowId>)) const {
    Transaction transaction(*test.store);
    (transaction.*remove)(table(), std::array{RowId(0)});
    transaction.Unpin();
    const Version version = transaction.Commit().value();
    table()->Flush();
    return version;
  }

  test::TestStore test;
  Version before;
};

TEST_F(ThreeRows, HistoryExpiresOnlyWhenNothingHoldsIt) {
  const Version deleted = RemoveFirst(&Transaction::Delete);
  table()->ExpireHistory(test.clock.Now() - std::chrono::seconds(1));
  std::shared_ptr<void> hold = table()->HoldHistory(before);
  table()->ExpireHistory(test.clock.Now());
  std::optional<Pin> pin = test.store->PinAt(before);
  hold.reset();
  table()->ExpireHistory(test.clock.Now());
  EXPECT_EQ(RowsAt(*pin), 3);

  pin.reset();
  table()->ExpireHistory(test.clock.Now());
  test.Restart();
  EXPECT_EQ(table()->history_start(), deleted);
  EXPECT_THAT(table()->LakeFiles(Side::kChanges), testing::IsEmpty());
  EXPECT_THAT([&] { RowsAt(test.store->PinAt(before)); },
              Fails(ErrorKind::kNotFound, "history starts"));
}

TEST_F(ThreeRows, DiscardedRowsAreKeptOnlyForPins) {
  std::optional<Pin> pin = test.store->PinLatest();
  const Version discarded = RemoveFirst(&Transaction::Discard);
  EXPECT_THAT(table()->LakeFiles(Side::kChanges), testing::IsEmpty());
  EXPECT_EQ(RowsAt(*pin), 3);
  EXPECT_EQ(table()->Changes(before, test.store->PinLatest()).removed.VisibleRowCount(), 1);
  EXPECT_EQ(table()->ChangeLog(before, test.store->PinLatest()).VisibleRowCount(), 1);

  pin.reset();
  test.Restart();
  EXPECT_EQ(table()->history_start(), discarded);
}

TEST_F(ThreeRows, DiscardedRowsGoToAHistoryThatIsHeld) {
  {
    const auto hold = table()->HoldHistory(before);
    RemoveFirst(&Transaction::Discard);
  }
  test.Restart();
  EXPECT_EQ(RowsAt(test.store->PinAt(before)), 3);
}

}  // namespace
}  // namespace weir::table
