#include "views/task.h"

#include <algorithm>

#include "sql/errors.h"
#include "table/table.h"

namespace weir::views {
namespace {

Target TargetOf(const Task& task) {
  Target target{task.round->version(), {.now = task.round->time()}};
  for (const table::TablePtr& input : task.inputs) {
    const auto above = task.upstream.find(input->id());
    const bool is_view = above != task.upstream.end();
    target.moment.pins.emplace(input->id(), is_view ? *above->second->result : *task.round);
  }
  return target;
}

void RequireTaskInputs(const Task& task) {
  const TableName& name = task.view->table()->name();
  for (const auto& [id, above] : task.upstream) {
    if (!above->error) continue;
    throw sql::SqlError(above->error->kind(), above->error->sqlstate(),
                        fmt::format("{} reads {}, which could not be refreshed: {}", name,
                                    above->view->table()->name(), above->error->what()));
  }
  for (const TableName& input : task.view->definition().tables) {
    if (task.round->definitions().FindTable(input) != nullptr) continue;
    throw sql::Failure(sql::kUndefinedTable, "{} reads {}, which has been dropped", name, input);
  }
}

}  // namespace

bool Task::IsReady() const {
  return node->tasks.front().get() == this &&
         std::ranges::all_of(upstream, [](const auto& above) { return above.second->ended(); });
}

bool Task::IsObsolete() const {
  if (kind == Kind::kUpkeep) return false;
  if (cancelled || (kind != Kind::kBuild && (!node->exists || node->view != view))) return true;
  if (kind == Kind::kRefresh && node->inputs != inputs) return true;
  return std::ranges::any_of(
      upstream, [](const auto& above) { return above.second->state == State::kAbandoned; });
}

void Task::Run(table::Store& store) {
  try {
    if (round) {
      target = TargetOf(*this);
      for (const auto& [id, pin] : target.moment.pins) seen[id] = pin.version();
      RequireTaskInputs(*this);
    }
    work(*this);
  } catch (const std::exception& failure) {
    error = sql::ToSqlError(failure);
  }
  result = store.PinLatest();
}

}  // namespace weir::views
