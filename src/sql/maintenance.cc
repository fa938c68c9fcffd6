#include "sql/maintenance.h"

#include "optimizer/optimizer.h"
#include "table/table.h"

namespace weir::sql {
namespace {

void ExpireSnapshots(table::Store& store, table::Table& table, std::chrono::microseconds age) {
  if (age.count() > 0) return table.ExpireSnapshots(store.clock().Now() - age);

  // At zero no trace of a deleted row may stay: not in the log, a live file or an old snapshot.
  store.Checkpoint();
  for (const table::Side side : {table::Side::kRows, table::Side::kErrors}) {
    for (const auto& [file, deleted_rows] : table.LakeFiles(side)) {
      // If the file is no longer live, the merge that replaced it has dropped those rows.
      if (deleted_rows > 0) table.MergeFiles(side, {file->location});
    }
  }
  table.ExpireSnapshots(Timestamp::max());
  table.RemoveUnusedFiles(age);
}

}  // namespace

void Maintain(table::Store& store, const table::TablePtr& table, const command::Maintain& command) {
  using Task = command::Maintain::Task;
  switch (command.task) {
    case Task::kFlush:
      table->Flush();
      return store.Checkpoint();
    case Task::kOptimize:
      return optimizer::Optimize(*table);
    case Task::kExpireSnapshots:
      return ExpireSnapshots(store, *table, command.older_than);
  }
}

}  // namespace weir::sql
