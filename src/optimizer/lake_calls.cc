#include "optimizer/lake_calls.h"

#include "base/bytes.h"
#include "base/error.h"
#include "optimizer/lake_upkeep.h"
#include "table/files/upkeep.h"
#include "table/lake/lake_table.h"
#include "table/store.h"

namespace weir::optimizer {
namespace {

constexpr const char* kLastUseMethod = "lake/last-use";
constexpr const char* kExpireMethod = "lake/expire";
constexpr const char* kSweepMethod = "lake/sweep";

// Every request starts with its table.
std::string RequestFor(const table::Table& table) {
  std::string request;
  ByteWriter(request).ZigZag(table.id().value());
  return request;
}

using LakeHandler = void (*)(table::Store&, table::Table&, ByteReader& request, ByteWriter& answer);

cluster::Cluster::Hold ServeForTable(table::Store& store, const char* method, LakeHandler handler) {
  return store.cluster().Serve(method, [&store, handler](std::string_view request) {
    ByteReader in(request);
    const table::TablePtr table = store.definitions()->FindTable(TableId(in.ZigZag()));
    if (!table) throw Error(ErrorKind::kNotFound, "the table has been dropped");
    std::string answer;
    ByteWriter out(answer);
    handler(store, *table, in, out);
    return answer;
  });
}

void TellLastUse(table::Store& /*store*/, table::Table& table, ByteReader& /*request*/,
                 ByteWriter& answer) {
  answer.ZigZag(ToMicros(table.lake()->last_use()));
}

void ExpireHere(table::Store& store, table::Table& table, ByteReader& request,
                ByteWriter& /*answer*/) {
  ExpireAndCount(store, table, FromMicros(request.ZigZag()));
}

void SweepHere(table::Store& store, table::Table& table, ByteReader& /*request*/,
               ByteWriter& /*answer*/) {
  table::LakeTable::Sweeps& sweeps = table.lake()->sweeps();
  std::unique_lock lock(sweeps.mutex);
  if (sweeps.released.empty()) return;
  lock.unlock();
  SweepAndCount(store, table, {});
}

}  // namespace

void LearnLastUse(table::Store& store, table::Table& table) {
  for (const auto& answer : store.cluster().CallOthers(kLastUseMethod, RequestFor(table))) {
    const Timestamp used = FromMicros(ByteReader(answer.bytes).ZigZag());
    if (used > table.lake()->last_use()) table.lake()->NoteUse(used);
  }
}

void ExpireWhereSwept(table::Store& store, table::Table& table, Timestamp through) {
  cluster::Cluster& cluster = store.cluster();
  const std::optional<cluster::Node> node = cluster.PlaceOf(table::UpkeepOf(table.id()));
  if (!node || node->id == cluster.id()) {
    ExpireAndCount(store, table, through);
    return;
  }
  std::string request = RequestFor(table);
  ByteWriter(request).ZigZag(ToMicros(through));
  cluster.Call(node->id, kExpireMethod, std::move(request));
}

void SweepElsewhere(table::Store& store, table::Table& table) {
  store.cluster().CallOthers(kSweepMethod, RequestFor(table));
}

std::vector<cluster::Cluster::Hold> ServeLakeUpkeep(table::Store& store) {
  return {ServeForTable(store, kLastUseMethod, TellLastUse),
          ServeForTable(store, kExpireMethod, ExpireHere),
          ServeForTable(store, kSweepMethod, SweepHere)};
}

}  // namespace weir::optimizer
