#include "simulation/simulation.h"

#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <array>

#include "queue/cursor.h"
#include "simulation/entropy.h"
#include "support/test_store.h"
#include "unit/table/table_reading.h"

namespace weir::simulation {
namespace {

using Events = decltype(Model::events);

constexpr int kIds = 6;
constexpr std::array kTables = {"events",   "accounts", "transfers",
                                "profiles", "spending", "overall"};

table::TablePtr Find(const table::Store& store, const char* name) {
  return store.definitions()->FindTable(TableName{"main", name});
}

// As a consumer gets them. The queue's cache is tiny, so most come from the table.
Events Consume(queue::Queue& queue) {
  const TableId id = Find(queue.store(), "events")->id();
  Events events;
  const auto keep = [&](PartitionId partition, Offset offset, const codec::Record& record) {
    std::vector<std::string>& values = events[partition.value()];
    EXPECT_EQ(offset.value(), std::ssize(values));
    values.emplace_back(record.value.value());
  };
  for (const PartitionId partition : {PartitionId(0), PartitionId(1)}) {
    for (Offset from(-1), next(0); next != from;) {
      from = next;
      next = queue::VisitRecords(queue, {id, partition}, from, keep);
    }
  }
  return events;
}

// The sorted values of a table's rows, as an engine finds them through the catalog.
std::vector<std::string> InLake(Hardware& hardware, const char* name) {
  std::vector<std::string> values;
  for (const auto& [id, value] :
       test::RecordsInLake(hardware.files(), hardware.catalog(), {"main", name})) {
    values.push_back(value);
  }
  std::ranges::sort(values);
  return values;
}

std::vector<std::string> EventsOf(const Model& model) {
  std::vector<std::string> all;
  for (const auto& [partition, values] : model.events)
    all.insert(all.end(), values.begin(), values.end());
  std::ranges::sort(all);
  return all;
}

std::vector<std::string> AccountsOf(const Model& model) {
  std::vector<std::string> rows;
  rows.reserve(model.balances.size());
  for (const auto& [id, balance] : model.balances) {
    rows.push_back(fmt::format(R"({{"id":{},"balance":{}}})", id, balance));
  }
  return rows;
}

std::vector<std::string> OverallOf(const Model& model) {
  return {fmt::format(R"({{"total":{},"debtors":{}}})", model.TotalSpent(), model.Debtors())};
}

}  // namespace

Simulation::Simulation(uint64_t seed, Tally& tally)
    : random_(seed),
      tally_(tally),
      hardware_(seed % 2 == 0 ? Hardware::Warehouse::kDisk : Hardware::Warehouse::kObjects,
                clock_) {
  SeedEntropy(seed);
  node_.emplace(hardware_, clock_, state_.emplace(kv::DatabaseOptions()));
  node().Run(kSchemaScript);
  Acknowledge({});
  hardware_.CutPowerAfter(1 + Below(600), random_());
}

void Simulation::Run(int steps) {
  for (int step = 0; step < steps && !testing::Test::HasFailure(); ++step) {
    clock_.Advance(std::chrono::seconds(Below(10) == 0 ? 90 : 1));
    Step();
    if (hardware_.power_is_out()) Restart();
  }
  for (bool checked = false; !checked && !testing::Test::HasFailure();) {
    Restart();
    CheckPresent();
    if (!hardware_.power_is_out()) CheckViews();
    checked = !hardware_.power_is_out();
  }
  if (testing::Test::HasFailure()) {
    ADD_FAILURE() << fmt::format("after these steps:\n{}", fmt::join(trace_, "\n"));
  }
}

void Simulation::Step() {
  const int choice = Below(24);
  if (choice < 3) return ProduceEvents();
  if (choice < 5) return UpsertProfiles();
  if (choice < 8) return Transfer();
  if (choice < 10) return Delete();
  if (choice < 15) return Maintain();
  if (choice < 18) return Disturb();
  if (choice < 20) return CheckViews();
  if (choice < 21) return CheckPast();
  if (choice < 22) return CheckLake();
  if (choice < 23) return CheckBounds();
  CheckPresent();
}

void Simulation::Disturb() {
  const int choice = Below(6);
  const int amount = Below(24);
  if (hardware_.is_faulty() && choice > 0) {
    trace_.emplace_back("heal");
    hardware_.Heal();
  } else if (choice == 0) {
    Restart();
  } else if (choice < 3) {
    trace_.push_back(fmt::format("fill the disk to within {} KiB", amount));
    hardware_.FillDisk(amount * 1_KiB);
  } else {
    // A single failure shows an error that is swallowed, which a later one would hide.
    const int failures = choice == 3 ? 1000 : 1;
    trace_.push_back(fmt::format("fail {} calls of the warehouse after {}", failures, amount));
    hardware_.FailWarehouseAfter(amount, failures);
  }
}

// The caches may hold what the server did after a cut, which no real disk would. So they go too.
void Simulation::Restart() {
  do {
    node_.reset();
    trace_.emplace_back(hardware_.power_is_out() ? "lose power" : "restart");
    if (hardware_.power_is_out()) {
      ++tally_.power_cuts;
      state_.emplace(kv::DatabaseOptions());
      hardware_.Reboot();
      hardware_.CutPowerAfter(1 + Below(Below(4) == 0 ? 10 : 600), random_());
    }
    hardware_.Heal();
    Attempt("recover", [&] { node_.emplace(hardware_, clock_, state_.value()); });
  } while (hardware_.power_is_out());
}

bool Simulation::Attempt(const std::string& what, const std::function<void()>& step) {
  trace_.push_back(what);
  try {
    step();
  } catch (const Error& error) {
    if (hardware_.power_is_out()) return false;
    ++tally_.failed_steps;
    trace_.emplace_back("  failed");
    EXPECT_TRUE(hardware_.is_faulty()) << "with nothing wrong: " << error.what();
    EXPECT_NE(error.kind(), ErrorKind::kCorrupt) << error.what();
    return false;
  }
  return !hardware_.power_is_out();
}

bool Simulation::AttemptSql(const std::string& script) {
  return Attempt(script, [&] { node().Run(script); });
}

void Simulation::Write(const Model& after, const std::function<bool()>& write) {
  if (write()) return Acknowledge(after);

  // A write that was refused has changed nothing. One that the cut overtook is there whole or not
  // at all.
  for (bool settled = !hardware_.power_is_out(); !settled && !testing::Test::HasFailure();) {
    Restart();
    bool happened = false;
    settled = Attempt("settle", [&] { happened = Holds(after); });
    if (settled && happened) Acknowledge(after);
  }
}

void Simulation::Acknowledge(const Model& model) {
  ++tally_.commits;
  model_ = model;
  history_.push_back(model);
  readable_past_.emplace_back(node().store.PinLatest().version(), model);
}

// Records that add fields, widen them, and fit nowhere.
void Simulation::ProduceEvents() {
  const int partition = Below(2);
  std::vector<std::string> values(1 + Below(5));
  for (std::string& value : values) {
    const int kind = Below(10);
    const int field = Below(4);
    value = fmt::format(R"({{"n":{}, "f{}": {}}})", ++serial_, field, kind == 0 ? "1.50" : "7");
    if (kind == 1) value.pop_back();
  }
  Model after = model_;
  std::ranges::copy(values, std::back_inserter(after.events[partition]));
  Write(after, [&] {
    return Attempt(fmt::format("produce to {}: {}", partition, fmt::join(values, " ")), [&] {
      table::Store& store = node().store;
      store.Commit({table::RecordsEntry(Find(store, "events")->id(), PartitionId(partition),
                                        {test::BatchOf(values)})});
    });
  });
}

void Simulation::UpsertProfiles() {
  Model after = model_;
  std::vector<std::string> values(1 + Below(3));
  for (std::string& value : values) {
    const int id = Below(kIds);
    const bool moves = Below(2) == 0;
    std::string& cell = moves ? after.profiles[id].city : after.profiles[id].name;
    cell = fmt::format("v{}", Below(3));
    value = fmt::format(R"({{"id":{},"{}":"{}"}})", id, moves ? "city" : "name", cell);
  }
  Write(after, [&] {
    return Attempt(fmt::format("upsert {}", fmt::join(values, " ")), [&] {
      table::Store& store = node().store;
      store.Commit({table::RecordsEntry(Find(store, "profiles")->id(), PartitionId(0),
                                        {test::BatchOf(values)})});
    });
  });
}

// One transaction over two tables.
void Simulation::Transfer() {
  const int payer = Below(kIds);
  const int payee = Below(kIds);
  const int amount = 1 + Below(50);
  Model after = model_;
  after.transfers[++serial_] = {payer, amount};
  std::string script =
      fmt::format("BEGIN; INSERT INTO transfers VALUES ({}, {}, {});", serial_, payer, amount);
  for (const auto& [id, change] : {std::pair(payer, -amount), std::pair(payee, amount)}) {
    after.balances[id] += change;
    script += fmt::format(
        " INSERT INTO accounts VALUES ({}, {}) ON CONFLICT DO UPDATE SET balance = balance + "
        "excluded.balance;",
        id, change);
  }
  Write(after, [&] { return AttemptSql(script + " COMMIT"); });
}

void Simulation::Delete() {
  const int id = Below(kIds);
  Model after = model_;
  after.profiles.erase(id);
  after.balances.erase(id);
  std::erase_if(after.transfers, [&](const auto& transfer) { return transfer.second.payer == id; });
  Write(after, [&] {
    return AttemptSql(
        fmt::format("BEGIN; DELETE FROM profiles WHERE id = {0}; DELETE FROM accounts WHERE id = "
                    "{0}; DELETE FROM transfers WHERE payer = {0}; COMMIT",
                    id));
  });
}

void Simulation::Maintain() {
  const char* name = kTables.at(Below(kTables.size()));
  const int choice = Below(10);
  if (choice < 3) {
    Attempt(fmt::format("flush {}", name), [&] { Find(node().store, name)->Flush(); });
  } else if (choice < 5) {
    AttemptSql(fmt::format("ALTER TABLE {} OPTIMIZE", name));
  } else if (choice < 6) {
    Attempt("checkpoint", [&] { node().store.Checkpoint(); });
  } else if (choice < 7) {
    // That erases the table's past, even if it then fails.
    readable_past_.clear();
    AttemptSql(fmt::format("ALTER TABLE {} EXPIRE SNAPSHOTS OLDER THAN INTERVAL '0' SECOND", name));
  } else {
    Attempt("do what is due", [&] {
      node().store.Maintain();
      node().optimizer.RunOnce();
    });
  }
}

void Simulation::Check(const std::string& what, const std::function<void()>& check) {
  if (Attempt(what, check)) ++tally_.checks;
}

bool Simulation::Holds(const Model& model) {
  return node().Run(Model::TablesQuery()) == model.TablesAnswer() &&
         Consume(node().queue) == model.events;
}

// Acknowledged means durable and visible, and a consumer gets each record back byte for byte.
void Simulation::CheckPresent() {
  Check("read", [&] {
    EXPECT_EQ(node().Run(Model::TablesQuery()), model_.TablesAnswer());
    EXPECT_EQ(Consume(node().queue), model_.events);
  });
}

// One clock: all tables at a version are what they were together.
void Simulation::CheckPast() {
  if (readable_past_.empty()) return;
  const auto& past = readable_past_.at(Below(static_cast<int>(readable_past_.size())));
  const std::string at = fmt::format("AT (VERSION => {})", past.first.value());
  Check("read " + at,
        [&] { EXPECT_EQ(node().Run(Model::TablesQuery(at)), past.second.TablesAnswer()); });
}

// Incremental equals batch.
void Simulation::CheckViews() {
  if (!AttemptSql("ALTER MATERIALIZED TABLE overall REFRESH")) return;
  Check("read the views",
        [&] { EXPECT_EQ(node().Run(Model::ViewsQuery()), model_.ViewsAnswer()); });
}

// Open: the catalog's tables hold whole commits at any time, never fewer than before, and all of
// them after a flush. A materialized table may be behind even then.
void Simulation::CheckLake() {
  const bool flush = Below(2) == 0;
  if (flush && !Attempt("checkpoint", [&] { node().store.Checkpoint(); })) return;
  const auto expect = [&](const char* name, const auto& rows_of, bool is_current) {
    const std::vector<std::string> found = InLake(hardware_, name);
    if (found.empty() && !is_current && !lake_seen_at_.contains(name)) return;
    size_t& at = lake_seen_at_[name];
    if (is_current) at = history_.size() - 1;
    while (at < history_.size() && rows_of(history_[at]) != found) ++at;
    EXPECT_LT(at, history_.size()) << name << " holds " << testing::PrintToString(found);
  };
  Check("read the lake", [&] {
    expect("events", EventsOf, flush);
    expect("accounts", AccountsOf, flush);
    expect("overall", OverallOf, false);
  });
}

// Bounded, and one copy: whatever has failed before, a checkpoint leaves no row in memory, no
// reservation held, and no record in the log.
void Simulation::CheckBounds() {
  Check("trim all", [&] {
    table::Store& store = node().store;
    store.Checkpoint();
    for (const char* name : kTables) EXPECT_EQ(Find(store, name)->Stats().tail_bytes, 0) << name;
    EXPECT_EQ(store.ingest_budget().used_bytes(), 0);
    for (const FileInfo& file : hardware_.files().ListTree("/data/wal")) {
      if (!file.path.ends_with(".log")) continue;
      EXPECT_EQ(ReadFile(hardware_.files(), file.path).find(R"({"n":)"), std::string::npos)
          << file.path;
    }
  });
}

}  // namespace weir::simulation
