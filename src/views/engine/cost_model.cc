#include "views/engine/cost_model.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace weir::views::engine {
namespace {

using Micros = CostModel::Micros;

// The time over which building state must pay for itself.
constexpr std::chrono::hours kPayback{1};

// The first estimate counts for as much as runs of this length, so short ones teach little.
constexpr Micros kPriorWeight{2000};

// What a run counts for after the next one of its kind, and after one of another kind. By the
// second a strategy that once did badly gets another try in the end.
constexpr double kKeptWhenUsed = 0.5;
constexpr double kKeptWhenUnused = 0.99;

// One slow run, as for a skewed key, should not decide the next ones.
constexpr double kMaxSurprise = 4;

// Any other strategy leaves state behind, which must catch up later, so it must win by this much.
constexpr double kLeastGainOverState = 1.25;

// While the inputs only grow, each of the others costs more every time. So the state will soon be
// wanted again, and catching up then costs what keeping up does now.
constexpr double kLeastGainWhileGrowing = 16;

// How much of one kind of work being slower than expected is put down to the rows and the machine,
// and so is expected of the others too.
constexpr double kMaxSharedSlowness = 4;

// Microseconds, before anything is measured.
Micros Prior(Work work, const Situation& situation) {
  const auto changed = static_cast<double>(situation.changed_rows);
  const auto input = static_cast<double>(situation.input_rows);
  const auto result = static_cast<double>(situation.result_rows);
  const double depth = std::min(situation.operators_with_state(), 4);

  // A row passes through only some of the operators of a large plan.
  const double per_row = 0.05 + std::min((0.1 * situation.accumulations) + (0.4 * situation.joins) +
                                             (1.0 * situation.general_rules),
                                         2.0);
  const double incremental = 200 + (changed * per_row) + (std::min(changed, result) * 0.5);
  const double scans = depth * (200 + (input * 0.05));
  switch (work) {
    case Work::kIndexed:
      return Micros(incremental);
    case Work::kScanned:
      return Micros(incremental + scans);
    case Work::kPartition:
      return Micros(400 + incremental + scans + (result * 0.1));
    case Work::kFull:
      return Micros(2000 + (input * (situation.suits_duckdb ? 0.05 : per_row / 2)) +
                    (result * 0.7));
    case Work::kBuild:
      return Micros(500 + (input * per_row) + (result * 0.7));
  }
  return {};
}

std::string InMillis(Micros time) { return fmt::format("{:.1f} ms", time.count() / 1000); }

}  // namespace

Micros CostModel::Estimate(Work work, const Situation& situation) const {
  Record all{kPriorWeight, kPriorWeight};
  for (const Record& each : records_) {
    all = {all.measured + each.measured, all.expected + each.expected};
  }
  const double slowness = std::clamp(all.measured / all.expected, 1.0, kMaxSharedSlowness);
  const Record& record = records_[static_cast<size_t>(work)];
  return Prior(work, situation) *
         ((record.measured + (slowness * kPriorWeight)) / (record.expected + kPriorWeight));
}

void CostModel::Learn(Work work, const Situation& situation, Micros measured) {
  measured = std::min(measured, kMaxSurprise * (Estimate(work, situation) + kPriorWeight));
  Record& used = records_[static_cast<size_t>(work)];
  for (Record& record : records_) {
    const double kept = &record == &used ? kKeptWhenUsed : kKeptWhenUnused;
    record = {record.measured * kept, record.expected * kept};
  }
  used.measured += measured;
  used.expected += Prior(work, situation);
}

// A view that is refreshed by hand is as frequent as its refreshes show.
void CostModel::NoteRefresh(Timestamp now, std::chrono::microseconds freshness) {
  const double since = std::max(Micros(now - last_refresh_) / kPayback, 0.0);
  recent_refreshes_ = (recent_refreshes_ * std::exp(-since)) + 1;
  last_refresh_ = now;
  horizon_ = std::max(recent_refreshes_, kPayback / std::max<Micros>(freshness, Micros(1)));
}

bool CostModel::IsFrequent() const { return horizon_ >= 2; }

Choice CostModel::Choose(const Situation& situation) const {
  const Micros build = situation.has_state ? Micros() : Estimate(Work::kBuild, situation);
  std::vector<std::pair<Micros, Strategy>> costs = {
      {Estimate(Work::kIndexed, situation) + (build / horizon_), Strategy::kIndexed}};
  if (situation.continues && situation.operators_with_state() > 0) {
    costs.emplace_back(Estimate(Work::kScanned, situation), Strategy::kScanned);
  }
  costs.emplace_back(Estimate(Work::kFull, situation), Strategy::kFull);
  if (situation.has_partitions) {
    costs.emplace_back(Estimate(Work::kPartition, situation), Strategy::kPartition);
  }
  const double least_gain =
      situation.only_grows && IsFrequent() ? kLeastGainWhileGrowing : kLeastGainOverState;
  std::ranges::sort(costs, {}, [&](const auto& cost) {
    const bool keeps_up = situation.has_state && cost.second == Strategy::kIndexed;
    return keeps_up ? cost.first / least_gain : cost.first;
  });

  // State that is used once is never worth building.
  if (!situation.has_state && !IsFrequent()) {
    std::erase_if(costs, [](const auto& cost) { return cost.second == Strategy::kIndexed; });
  }
  std::vector<std::string> texts;
  texts.reserve(costs.size());
  for (const auto& [cost, strategy] : costs) {
    texts.push_back(fmt::format("{} {}", NameOf(strategy), InMillis(cost)));
  }
  const std::string change =
      situation.continues
          ? fmt::format("{} rows changed of {}", situation.changed_rows, situation.input_rows)
          : fmt::format("{} rows to read", situation.input_rows);
  return {costs[0].second, fmt::format("{}; estimates: {}", change, fmt::join(texts, ", "))};
}

}  // namespace weir::views::engine
