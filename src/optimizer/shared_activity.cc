#include "optimizer/shared_activity.h"

#include <algorithm>
#include <array>

#include "base/bytes.h"
#include "base/logging.h"
#include "table/files/upkeep.h"
#include "table/store.h"
#include "table/table.h"

namespace weir::optimizer {
namespace {

using table::UpkeepTotals;

constexpr const char* kActivityMethod = "optimizer/activity";
constexpr const char* kReadsMethod = "optimizer/reads";

constexpr std::array kCounts = {&UpkeepTotals::flushed_bytes,     &UpkeepTotals::rewrites,
                                &UpkeepTotals::files_read,        &UpkeepTotals::bytes_read,
                                &UpkeepTotals::files_written,     &UpkeepTotals::bytes_written,
                                &UpkeepTotals::rows_sorted,       &UpkeepTotals::deletes_folded,
                                &UpkeepTotals::manifest_rewrites, &UpkeepTotals::snapshots_expired,
                                &UpkeepTotals::files_removed};

std::string Encode(const TableActivity& activity) {
  std::string bytes;
  ByteWriter out(bytes);
  const UpkeepTotals& totals = activity.totals;
  for (const auto count : kCounts) out.ZigZag(totals.*count);
  out.ZigZag(totals.cpu_time.count());
  out.Fixed<uint8_t>(totals.last_rewrite ? 1 : 0);
  if (totals.last_rewrite) out.ZigZag(ToMicros(*totals.last_rewrite));
  out.Sized(totals.last_error);
  for (const auto& [columns, scans] : activity.filters) {
    out.Varint(columns.size());
    for (const std::string& column : columns) out.Sized(column);
    out.ZigZag(scans);
  }
  return bytes;
}

void AddEncoded(std::string_view bytes, TableActivity& sum) {
  ByteReader in(bytes);
  UpkeepTotals& totals = sum.totals;
  for (const auto count : kCounts) totals.*count += in.ZigZag();
  totals.cpu_time += std::chrono::microseconds(in.ZigZag());
  if (in.Fixed<uint8_t>() != 0) {
    totals.last_rewrite = std::max(totals.last_rewrite, std::optional(FromMicros(in.ZigZag())));
  }
  if (const std::string_view error = in.Sized(); !error.empty()) totals.last_error = error;
  while (!in.done()) {
    std::vector<std::string> columns(in.Varint());
    for (std::string& column : columns) column = in.Sized();
    sum.filters[columns] += in.ZigZag();
  }
}

std::string EncodeOwn(const table::Table& table) {
  return Encode({table.activity().totals(), table.activity().filters()});
}

std::string DescribeTables(const table::Definitions& definitions) {
  const std::string nothing = Encode({});
  std::string answer;
  ByteWriter out(answer);
  for (const table::TablePtr& table : definitions.Tables()) {
    const std::string activity = EncodeOwn(*table);
    if (activity == nothing) continue;
    out.ZigZag(table->id().value());
    out.Sized(activity);
  }
  return answer;
}

void NoteReads(const table::Definitions& definitions, std::string_view request) {
  for (ByteReader in(request); !in.done();) {
    const table::TablePtr table = definitions.FindTable(TableId(in.ZigZag()));
    const std::string location(in.Sized());
    const int64_t reads = in.ZigZag();
    if (table) table->activity().NoteWastefulRead(location, reads);
  }
}

}  // namespace

ActivityElsewhere::ActivityElsewhere(table::Store& store) {
  for (const cluster::Answer& answer : store.cluster().CallOthers(kActivityMethod, "")) {
    for (ByteReader in(answer.bytes); !in.done();) {
      TableActivity& sum = tables_[TableId(in.ZigZag())];
      AddEncoded(in.Sized(), sum);
    }
  }
}

TableActivity ActivityElsewhere::Of(const table::Table& table) const {
  const auto found = tables_.find(table.id());
  TableActivity sum = found != tables_.end() ? found->second : TableActivity();
  AddEncoded(EncodeOwn(table), sum);
  return sum;
}

void PassOnReads(table::Store& store) {
  cluster::Cluster& cluster = store.cluster();
  std::map<cluster::NodeId, std::string> requests;
  for (const table::TablePtr& table : store.definitions()->Tables()) {
    const std::optional<cluster::Node> node = cluster.PlaceOf(table::UpkeepOf(table->id()));
    if (!node || node->id == cluster.id()) continue;
    for (const auto& [location, reads] : table->activity().TakeWastefulReads()) {
      ByteWriter out(requests[node->id]);
      out.ZigZag(table->id().value());
      out.Sized(location);
      out.ZigZag(reads);
    }
  }
  for (auto& [node, request] : requests) {
    try {
      cluster.Call(node, kReadsMethod, std::move(request));
    } catch (const Error& error) {
      // If the files are still read, they are counted again.
      LogDebug("node {} was not told of reads: {}", node, error.what());
    }
  }
}

std::vector<cluster::Cluster::Hold> ServeActivity(table::Store& store) {
  const auto describe = [&store](std::string_view) { return DescribeTables(*store.definitions()); };
  const auto note_reads = [&store](std::string_view request) {
    NoteReads(*store.definitions(), request);
    return std::string();
  };
  return {store.cluster().Serve(kActivityMethod, describe),
          store.cluster().Serve(kReadsMethod, note_reads)};
}

}  // namespace weir::optimizer
