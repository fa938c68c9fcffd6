#include "optimizer/chore.h"

#include "base/log_fields.h"
#include "base/logging.h"
#include "cluster/cluster.h"
#include "table/activity.h"
#include "table/files/upkeep.h"
#include "table/store.h"
#include "table/table.h"

namespace weir::optimizer {
namespace {

constexpr std::chrono::seconds kRestAfterFailure{30};

// False if `location` already was where that side's metadata is.
bool Refresh(table::Table& table, table::Side side, std::string& location) {
  const std::optional<iceberg::Table> lake = table.Lake(side);
  if (!lake || lake->metadata_location() == location) return false;
  location = lake->metadata_location();
  return true;
}

}  // namespace

Chore::Chore(table::Store& store, std::string description, Schedule schedule, Work work)
    : store_(store),
      description_(std::move(description)),
      schedule_(schedule),
      work_(std::move(work)) {}

void Chore::RunOnce(const std::stop_token& stop) {
  const std::vector<table::TablePtr> tables = store_.definitions()->Tables();
  size_t tended = 0;
  for (const table::TablePtr& table : tables) {
    if (stop.stop_requested() || store_.cluster().Trouble()) return;
    if (store_.cluster().IsMine(table::UpkeepOf(table->id()))) {
      Tend(*table, visits_[table->id()], stop);
      ++tended;
    } else if (visits_.erase(table->id()) > 0) {
      ReportFailure(*table, "");
    }
  }
  if (visits_.size() == tended) return;
  const auto definitions = store_.definitions();
  std::erase_if(visits_, [&](const auto& entry) { return !definitions->FindTable(entry.first); });
}

bool Chore::HasChanged(table::Table& table, Visit& last) {
  const auto definition = table.definition();
  bool changed = std::exchange(last.definition, definition) != definition;
  for (size_t i = 0; i < kAllSides.size(); ++i) {
    changed |= Refresh(table, kAllSides[i], last.metadata_locations[i]);
  }
  return changed;
}

void Chore::Tend(table::Table& table, Visit& last, const std::stop_token& stop) {
  const Timestamp now = store_.clock().Now();
  if (now >= last.time && now < last.time + last.rest) return;
  const bool patrols = schedule_.patrol && std::chrono::abs(now - last.time) >= *schedule_.patrol;
  try {
    // Looking can fail too, since it reads what another node has committed to the lake.
    if (!HasChanged(table, last) && !patrols && !last.unfinished) return;
    last.time = now;
    last.unfinished = work_(table);
    last.rest = schedule_.spacing;
    ReportFailure(table, "");
  } catch (const std::exception& error) {
    last.time = store_.clock().Now();
    last.unfinished = true;
    last.rest = std::max(schedule_.spacing, kRestAfterFailure);
    if (stop.stop_requested() || !store_.definitions()->FindTable(table.id())) return;
    const LogField field("table", fmt::to_string(table.name()));
    LogWarning("cannot {} of {}, and will try again: {}", description_, table.name(), error.what());
    ReportFailure(table, error.what());
  }
}

void Chore::ReportFailure(table::Table& table, std::string_view cause) const {
  const std::string failure = fmt::format("cannot {}: ", description_);
  table.activity().Count([&](table::UpkeepTotals& totals) {
    if (totals.last_error.starts_with(failure)) totals.last_error.clear();
    if (!cause.empty()) totals.last_error = failure + std::string(cause);
  });
}

}  // namespace weir::optimizer
