// A bag whose rows are appended without its index, against one whose index takes them all.
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/record_batch.h>
#include <gmock/gmock.h>

#include <random>

#include "base/unwrap.h"
#include "kv/database.h"
#include "support/test_store.h"
#include "table/history.h"
#include "table/keyed/key_index.h"
#include "table/table.h"
#include "table/transaction.h"

namespace weir::table {
namespace {

using codec::ChangeKind;

struct BagRow {
  std::optional<int64_t> time;
  std::string text;
};

const SchemaPtr& Events() {
  static const SchemaPtr kSchema = Schema::Declare(
      {{.name = "time", .type = {TypeKind::kLong}}, {.name = "text", .type = {TypeKind::kString}}});
  return kSchema;
}

Batch BagBatchOf(const std::vector<BagRow>& rows) {
  arrow::Int64Builder times;
  arrow::StringBuilder texts;
  for (const auto& [time, text] : rows) {
    Unwrap(time ? times.Append(*time) : times.AppendNull());
    Unwrap(texts.Append(text));
  }
  return arrow::RecordBatch::Make(arrow::schema(ToArrow(Events()->columns())), std::ssize(rows),
                                  {Unwrap(times.Finish()), Unwrap(texts.Finish())});
}

// Only the index takes a kUpsert, which to a bag means what a kPut does.
class TwoBags {
 public:
  explicit TwoBags(int32_t partitions) : test_({.state = &state_, .background_work = false}) {
    Transaction transaction(store());
    for (const char* name : {"appended", "indexed"}) {
      ids_.push_back(transaction
                         .CreateTable({.name = {"main", name},
                                       .partitions = partitions,
                                       .format = codec::Format::kJson,
                                       .declared = Events(),
                                       .key = KeyDefinition{.own = true}})
                         ->id());
    }
    transaction.Commit();
  }

  void Add(const std::vector<BagRow>& rows) { Change(rows, ChangeKind::kPut, ChangeKind::kUpsert); }
  void Remove(const BagRow& row) { Change({row}, ChangeKind::kErase, ChangeKind::kErase); }
  void Restart() { test_.Restart(); }

  void Flush() {
    for (const TableId id : ids_) TableOf(id)->Flush();
  }

  void Merge() {
    std::vector<std::string> files;
    for (const LakeFile& file : TableOf(ids_[0])->LakeFiles(Side::kRows)) {
      files.push_back(file.file->location);
    }
    TableOf(ids_[0])->MergeFiles(Side::kRows, files);
  }

  void ExpectAlike() {
    for (const Side side : {Side::kRows, Side::kChanges}) {
      EXPECT_EQ(EntriesOf(ids_[0], side), EntriesOf(ids_[1], side));
    }
  }

  // A flush saves an index that has been used.
  bool UsedIndex() {
    Flush();
    test_.store.reset();
    const bool is_saved = !state_.Open(KeyIndex::NameOf(ids_[0]))->label().empty();
    Restart();
    return is_saved;
  }

 private:
  Store& store() const { return *test_.store; }
  TablePtr TableOf(TableId id) const { return store().definitions()->FindTable(id); }

  void Change(const std::vector<BagRow>& rows, ChangeKind first, ChangeKind second) {
    Transaction transaction(store());
    for (const auto& [id, kind] : {std::pair(ids_[0], first), std::pair(ids_[1], second)}) {
      transaction.Change(TableOf(id), {Events(), BagBatchOf(rows), std::vector(rows.size(), kind)});
    }
    transaction.Commit();
  }

  // With their ids, versions, times and duplicate numbers.
  std::multiset<std::string> EntriesOf(TableId id, Side side) const {
    std::multiset<std::string> entries;
    VisitEntries(TableOf(id)->Read(store().PinLatest(), side), side, [&](const Entry& entry) {
      std::string bytes;
      entry.AppendTo(bytes);
      entries.insert(std::move(bytes));
    });
    return entries;
  }

  kv::Database state_{{}};
  test::TestStore test_;
  std::vector<TableId> ids_;
};

TEST(Bag, NumbersCopiesAsItsIndexWouldThroughFlushesMergesAndRestarts) {
  for (uint64_t seed = 0; seed < 6 && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    std::mt19937_64 random(seed);
    const auto below = [&](int64_t end) { return static_cast<int64_t>(random() % end); };

    // Time rises, but some rows are late and some have none.
    int64_t now = 0;
    const auto any_row = [&]() -> BagRow {
      const int64_t time = below(10) == 0 ? below(now + 1) : now - below(2);
      return {below(20) == 0 ? std::nullopt : std::optional(time), below(2) == 0 ? "" : "x"};
    };
    TwoBags bags(1 + static_cast<int32_t>(seed % 3));
    const auto go_on = [&](int steps, bool removes) {
      for (int step = 0; step < steps; ++step, now += below(2)) {
        std::vector<BagRow> rows(1 + below(6));
        std::ranges::generate(rows, any_row);
        bags.Add(rows);
        if (removes) bags.Remove(any_row());
        if (below(3) == 0) bags.Flush();
        if (below(12) == 0) bags.Merge();
        if (below(12) == 0) bags.Restart();
        if (below(4) == 0) bags.ExpectAlike();
      }
      bags.ExpectAlike();
    };
    go_on(40, false);
    EXPECT_FALSE(bags.UsedIndex());
    go_on(15, true);
    EXPECT_TRUE(bags.UsedIndex());
  }
}

}  // namespace
}  // namespace weir::table
