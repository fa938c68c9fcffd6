// Three nodes, against a server on its own that gets the same writes and never flushes.
#include <arrow/record_batch.h>
#include <gmock/gmock.h>

#include <random>

#include "support/test_cluster.h"
#include "table/entries.h"
#include "table/files/flusher.h"
#include "table/files/upkeep.h"
#include "table/keyed/key_index.h"
#include "table/transaction.h"
#include "unit/table/table_reading.h"

namespace weir::table {
namespace {

using log::EntryKind;
using test::RecordsOf;

enum class Keying { kPlain, kKeyed, kSequenced };

constexpr size_t kNodes = 3;
constexpr int32_t kPartitions = 2;

TablePtr TableOf(Store& store) { return store.definitions()->FindTopic("t"); }

TableDefinition DefinitionOf(Keying kind) {
  TableDefinition definition{.name = {"main", "t"}, .partitions = kPartitions};
  if (kind != Keying::kPlain) definition.key = {.columns = {"k"}};
  if (kind == Keying::kSequenced) definition.key->sequence = "s";
  return definition;
}

class AdoptionSimulation {
 public:
  // With little memory, tails spill to files while they are decoded.
  AdoptionSimulation(Keying kind, uint64_t seed)
      : kind_(kind),
        random_(seed),
        nodes_(kNodes, {.tail_bytes = seed % 3 == 0 ? 4_KiB : 64_MiB, .background_work = false}) {
    for (Store* store : {&nodes_[0], twin_.store.get()}) {
      Transaction transaction(*store);
      transaction.CreateTable(DefinitionOf(kind));
      transaction.Commit();
    }
    Commit(0, [](TableId table) {
      return RecordsEntry(table, PartitionId(), {test::BatchOf({R"({"k":0,"s":0,"v":0})"})});
    });
  }

  void Step() {
    const size_t node = Below(kNodes);
    const uint64_t choice = Below(40);
    if (choice < 14) return Write(node);
    if (choice < 16) return TableOf(nodes_[node])->Flush();
    if (choice < 21) return FlushWhileOthersGoOn(node);
    if (choice < 25) return Merge(node);
    if (choice < 27) return nodes_[node].Checkpoint();
    if (choice < 29) return Sweep(node);
    if (choice < 30) return Restart(node);
    if (choice < 32) return TakePin(node);
    if (choice < 33) return pins_[node].reset();
    if (choice < 34) return TableOf(nodes_[node])->ExpireHistory(nodes_.clock.Now());
    Check(node);
  }

  void Check(size_t node) {
    Store& store = nodes_[node];
    const TablePtr table = TableOf(store);
    const TablePtr twin = TableOf(*twin_.store);
    const Pins latest{store.PinLatest(), twin_.store->PinLatest()};
    CheckAt(table, latest);
    ASSERT_EQ(table->EndOffsets(true), twin->EndOffsets(true));
    if (!pins_[node]) return;

    const Pins& old = *pins_[node];
    CheckAt(table, old);
    const Delta delta = table->Changes(old.own.version(), latest.own);
    const Delta expected = twin->Changes(old.twin.version(), latest.twin);
    ASSERT_EQ(RecordsOf(delta.added), RecordsOf(expected.added));
    ASSERT_EQ(RecordsOf(delta.removed), RecordsOf(expected.removed));
    ASSERT_EQ(table->ChangeLog(old.own.version(), latest.own).VisibleRowCount(),
              twin->ChangeLog(old.twin.version(), latest.twin).VisibleRowCount());
  }

 private:
  struct Pins {
    Pin own;
    Pin twin;
  };

  uint64_t Below(uint64_t limit) { return random_() % limit; }

  void CheckAt(const TablePtr& table, const Pins& pins) const {
    const TablePtr twin = TableOf(*twin_.store);
    for (const Side side : {Side::kRows, Side::kErrors}) {
      ASSERT_EQ(RecordsOf(table->Read(pins.own, side)), RecordsOf(twin->Read(pins.twin, side)));
    }
    if (kind_ == Keying::kPlain) return;
    const auto look_up = [](Table& in, const Pin& pin) {
      const SchemaPtr schema = in.CurrentLayout(Side::kRows).schema;
      return in.Lookup(pin, *test::Numbers(0, kKeys), *schema, std::array{0, 1, 2})->ToString();
    };
    ASSERT_EQ(look_up(*table, pins.own), look_up(*twin, pins.twin));
  }

  void Commit(size_t node, const std::function<log::Entry(TableId)>& make) {
    for (Store* store : {&nodes_[node], twin_.store.get()}) {
      store->Commit({make(TableOf(*store)->id())});
    }
  }

  std::string RandomRecord() {
    const std::string start = fmt::format(R"({{"k":{},"s":{},)", Below(kKeys), Below(50));
    const uint64_t choice = Below(60);
    if (choice < 4) return "no JSON";
    if (choice < 5) return start + R"("v":0.5})";
    if (choice < 7) return start + fmt::format(R"("v":1,"new{}":1}})", Below(4));
    if (choice < 20 && kind_ != Keying::kPlain) return start + R"("__op":"-D"})";
    return start + fmt::format(R"("v":{}}})", Below(1000));
  }

  void Write(size_t node) {
    const uint64_t choice = Below(30);
    if (choice == 0) {
      return Commit(
          node, [](TableId id) { return log::Entry{.kind = EntryKind::kTruncate, .table = id}; });
    }
    if (choice < 10) return Remove(node, choice < 4 ? EntryKind::kDiscard : EntryKind::kDelete);
    std::vector<std::string> values(1 + Below(8));
    for (std::string& value : values) value = RandomRecord();
    const PartitionId partition(static_cast<int32_t>(Below(kPartitions)));
    Commit(node, [&](TableId id) { return RecordsEntry(id, partition, {test::BatchOf(values)}); });
  }

  void Remove(size_t node, EntryKind kind) {
    std::set<RowId> some;
    for (const Side side : {Side::kRows, Side::kErrors}) {
      if (side == Side::kRows && kind_ != Keying::kPlain) continue;
      const Scan scan = TableOf(*twin_.store)->Read(twin_.store->PinLatest(), side);
      for (const auto& [id, text] : RecordsOf(scan)) {
        if (Below(5) == 0) some.insert(id);
      }
    }
    if (some.empty()) return;
    const Buffer payload(EncodeRowIds(std::vector(some.begin(), some.end())));
    Commit(node,
           [&](TableId id) { return log::Entry{.kind = kind, .table = id, .payload = payload}; });
  }

  void GoOn() {
    for (uint64_t left = Below(5); left > 0; --left) Write(Below(kNodes));
    for (uint64_t left = Below(3); left > 0; --left) Check(Below(kNodes));
  }

  // The others decode in one step what the flush has, and what comes too late for it.
  void FlushWhileOthersGoOn(size_t node) {
    const TablePtr table = TableOf(nodes_[node]);
    table->Stats();
    table->flusher().Flush(Side::kRows, [&] {
      auto frozen =
          table->key() != nullptr ? table->index().Freeze() : table->flusher().contents().Freeze();
      GoOn();
      return frozen;
    });
  }

  void Merge(size_t node) {
    const TablePtr table = TableOf(nodes_[node]);
    const Side side = kSides.at(Below(kSides.size()));
    std::vector<std::string> some;
    for (const LakeFile& file : table->LakeFiles(side)) {
      if (Below(4) > 0) some.push_back(file.file->location);
    }
    const size_t other = (node + 1) % kNodes;
    bool interrupts = Below(2) == 0;
    RewriteFiles(*table, side, some, Ordering::kWithinWindows, [&](size_t) {
      if (!std::exchange(interrupts, false)) return;
      GoOn();
      FlushWhileOthersGoOn(other);
      Sweep(other);
    });
  }

  void Sweep(size_t node) {
    const TablePtr table = TableOf(nodes_[node]);
    table->ExpireSnapshots(nodes_.clock.Now());
    table->RemoveUnusedFiles({});
  }

  void Restart(size_t node) {
    pins_[node].reset();
    nodes_.Kill(node);
    nodes_.Start(node);
  }

  void TakePin(size_t node) {
    pins_[node] = Pins{nodes_[node].PinLatest(), twin_.store->PinLatest()};
  }

  static constexpr int64_t kKeys = 25;

  const Keying kind_;
  std::mt19937_64 random_;
  test::TestCluster nodes_;
  test::TestStore twin_;
  std::array<std::optional<Pins>, kNodes> pins_;
};

class EveryKindOfTable : public testing::TestWithParam<Keying> {};
INSTANTIATE_TEST_SUITE_P(Adoption, EveryKindOfTable,
                         testing::Values(Keying::kPlain, Keying::kKeyed, Keying::kSequenced));

// For a longer search: --gtest_shuffle --gtest_repeat=N.
TEST_P(EveryKindOfTable, ReadsAlikeOnAllNodesWhoeverCommitsItsLake) {
  const uint64_t first =
      3 * static_cast<uint64_t>(
              GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0);
  for (uint64_t seed = first; seed < first + 3 && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    AdoptionSimulation simulation(GetParam(), seed);
    for (int step = 0; step < 150 && !HasFailure(); ++step) simulation.Step();
    for (size_t node = 0; node < kNodes && !HasFailure(); ++node) simulation.Check(node);
  }
}

}  // namespace
}  // namespace weir::table
