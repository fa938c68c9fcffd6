// Drives a whole server with seeded work and faults, and holds it to its promises.
//
// Any step may meet a full disk, failing syncs or a failing object store, and any change to the
// disk may be the last before the power goes. A failed check is a GoogleTest failure that lists the
// steps before it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "simulation/hardware.h"
#include "simulation/model.h"
#include "simulation/node.h"
#include "support/manual_clock.h"

namespace weir::simulation {

// What a run met, to show that the faults and the checks were reached.
struct Tally {
  int commits = 0;
  int failed_steps = 0;
  int power_cuts = 0;
  int checks = 0;
};

class Simulation {
 public:
  Simulation(uint64_t seed, Tally& tally);

  void Run(int steps);

  // One line for each step.
  const std::vector<std::string>& trace() const { return trace_; }

 private:
  int Below(int limit) { return static_cast<int>(random_() % limit); }

  void Step();
  void Disturb();
  void Restart();

  // Runs a step that may fail only while something is wrong. False if it failed, or if the power
  // went meanwhile.
  bool Attempt(const std::string& what, const std::function<void()>& step);
  bool AttemptSql(const std::string& script);

  // Afterwards the tables hold `after`, or what they held before if `write` was not acknowledged.
  void Write(const Model& after, const std::function<bool()>& write);
  void Acknowledge(const Model& model);

  void ProduceEvents();
  void UpsertProfiles();
  void Transfer();
  void Delete();
  void Maintain();

  void Check(const std::string& what, const std::function<void()>& check);
  bool Holds(const Model& model);
  void CheckPresent();
  void CheckPast();
  void CheckViews();
  void CheckLake();
  void CheckBounds();

  Node& node() { return node_.value(); }

  std::mt19937_64 random_;
  Tally& tally_;
  test::ManualClock clock_;
  Hardware hardware_;
  std::optional<kv::Database> state_;
  std::optional<Node> node_;

  Model model_;
  std::vector<Model> history_;
  std::map<std::string, size_t> lake_seen_at_;  // The earliest of history_ that a table may show.
  std::vector<std::pair<Version, Model>> readable_past_;
  int serial_ = 0;
  std::vector<std::string> trace_;
};

}  // namespace weir::simulation
