#include "table/files/upkeep_calls.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "table/context.h"
#include "table/dropped_tables.h"

namespace weir::table {
namespace {

constexpr const char* kLetGoMethod = "dropped-tables/let-go";
constexpr const char* kForgetRemovedMethod = "files/forget-removed";

constexpr const char* kStillRead = "read";

}  // namespace

std::shared_ptr<void> ServeUpkeep(Context& context, DroppedTables& dropped_tables) {
  const auto let_go = [&dropped_tables](std::string_view table) -> std::string {
    return dropped_tables.LetGo(TableId(ParseInteger(table).value())) ? "" : kStillRead;
  };
  // A cache of objects learns from a listing which of them are gone.
  const auto forget_removed = [&context](std::string_view directory) {
    context.files.ListTree(std::string(directory));
    return std::string();
  };
  return std::make_shared<std::vector<cluster::Cluster::Hold>>(
      std::vector{context.cluster.Serve(kLetGoMethod, let_go),
                  context.cluster.Serve(kForgetRemovedMethod, forget_removed)});
}

bool OthersLetGo(cluster::Cluster& cluster, TableId table) {
  const std::vector<cluster::Answer> answers =
      cluster.CallOthers(kLetGoMethod, fmt::to_string(table));
  return std::ranges::count(answers, kStillRead, &cluster::Answer::bytes) == 0;
}

void ForgetRemovedElsewhere(cluster::Cluster& cluster, const std::string& directory) {
  if (IsObjectPath(directory)) cluster.CallOthers(kForgetRemovedMethod, directory);
}

}  // namespace weir::table
