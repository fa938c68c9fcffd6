#include "sql/maintenance.h"

#include <set>

#include "optimizer/lake_upkeep.h"
#include "optimizer/optimizer.h"
#include "sql/extension_host.h"
#include "table/dropped_tables.h"
#include "table/files/side_names.h"
#include "table/files/upkeep_calls.h"
#include "table/lake/orphans.h"
#include "table/retention.h"
#include "table/table.h"
#include "table/tags.h"

namespace weir::sql {
namespace {

void ReportHolders(table::Store& store, table::Table& table, bool log_is_clean,
                   Invocation& session) {
  const auto report = [&](std::string_view holder) {
    session.Notify(fmt::format("deleted rows of {} are still held by {}", table.name(), holder));
  };
  std::set<std::string> reported;
  for (const table::Holder& holder : table.HoldersOfRemovedRows()) {
    if (!reported.insert(holder.name).second) continue;
    report(fmt::format("{}, at version {}",
                       holder.name.empty() ? "a query or a transaction" : holder.name,
                       holder.version));
  }
  for (const table::Tag& tag : table::TagsHoldingRemovedRows(table)) report("the tag " + tag.name);
  for (const table::KeptTable& kept : store.dropped_tables().List()) {
    if (kept.definition.name != table.name()) continue;
    session.Notify(
        fmt::format("a dropped table {} may have them too; PURGE TABLE erases it", table.name()));
    break;
  }
  if (const auto left = table::ListUncommittedAppends(store, table); !left.empty()) {
    session.Notify(fmt::format(
        "{} files that an engine wrote for {} and did not commit may have them too, such as {}",
        left.size(), table.name(), left.front()));
  }
  if (!log_is_clean) report("the log, of which an open transaction needs older parts");
}

// No trace of a deleted row may stay: not in a view's state, the log, the history, a live file, an
// old snapshot or any node's cache.
void Erase(table::Store& store, const table::TablePtr& table, ExtensionHost& session) {
  session.BeforeErase(table);
  store.Checkpoint();
  table->ExpireHistory(Timestamp::max());
  optimizer::PurgeDeletedRows(store, *table);
  table->ExpireSnapshots(Timestamp::max());
  table->RemoveUnusedFiles(std::chrono::microseconds(0));
  table::ForgetRemovedElsewhere(store.cluster(),
                                table::DirectoryOf(store.options(), *table->definition()));
  ReportHolders(store, *table, store.Scrub(),
                session);  // Last, since it needs the space freed above.
}

}  // namespace

void Maintain(table::Store& store, const table::TablePtr& table, const command::Maintain& command,
              ExtensionHost& session) {
  using Task = command::Maintain::Task;
  switch (command.task) {
    case Task::kFlush:
      table->Flush();
      return store.Checkpoint();
    case Task::kOptimize:
      if (table->lake() != nullptr) return optimizer::OptimizeLake(store, *table);
      table::DeleteExpiredRows(store, table);
      return optimizer::Optimize(store, *table);
    case Task::kExpireSnapshots:
      if (table->lake() != nullptr) return optimizer::ExpireLake(store, *table, command.older_than);
      if (command.older_than.count() == 0) return Erase(store, table, session);
      table->ExpireHistory(store.clock().Now() - command.older_than);
      return table->ExpireSnapshots(store.clock().Now() - command.older_than);
  }
}

}  // namespace weir::sql
