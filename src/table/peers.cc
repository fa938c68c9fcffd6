#include "table/peers.h"

#include <algorithm>
#include <array>

#include "base/bytes.h"
#include "cluster/cluster.h"
#include "table/files/adopter.h"
#include "table/files/flusher.h"
#include "table/table.h"

namespace weir::table {
namespace {

constexpr const char* kNeedsCall = "table/needs";
constexpr const char* kHoldersCall = "table/holders";
constexpr const char* kFilesCall = "table/files";

// The oldest are what a user must end, and an answer has to stay small.
constexpr size_t kMaxHolders = 100;

std::vector<cluster::Answer> Ask(Context& context, const char* method, TableId table) {
  std::string request;
  ByteWriter(request).ZigZag(table.value());
  return context.cluster.CallOthers(method, std::move(request), context.give_up);
}

// `table` is null if it has been dropped.
void WriteNeeds(Context& context, Table* table, ByteWriter& out) {
  out.ZigZag(context.timeline.Horizon().value());
  out.ZigZag((table != nullptr ? table->holds().Oldest() : Version::Max()).value());
}

void WriteHolders(Context& context, Table* table, ByteWriter& out) {
  if (table == nullptr) return;
  for (const HeldVersions* held : {&table->holds(), &context.timeline.pinned()}) {
    std::vector<Holder> holders = held->Before(Version::Max());
    holders.resize(std::min(holders.size(), kMaxHolders));
    for (const Holder& holder : holders) {
      out.ZigZag(holder.version.value());
      out.Sized(holder.name);
    }
  }
}

void WriteFiles(Context& context, Table* table, ByteWriter& out) {
  if (table == nullptr) return;
  table->adopter().Adopt();
  Flusher& flusher = table->flusher();
  flusher.contents().ForgetRetired(context.timeline.Horizon());
  const auto lake = flusher.contents().Current()->lake;
  for (const Side side : kSides) {
    std::set<std::string> held = flusher.data_files()[side].InUse();
    for (const Piece& piece : (*lake)[side]) held.erase(piece.file()->location);
    for (const std::string& location : held) out.Sized(location);
  }
}

}  // namespace

Needs NeedsOfOtherNodes(Context& context, TableId table) {
  Needs needs;
  for (const cluster::Answer& answer : Ask(context, kNeedsCall, table)) {
    ByteReader in(answer.bytes);
    needs.pin = std::min(needs.pin, Version(in.ZigZag()));
    needs.hold = std::min(needs.hold, Version(in.ZigZag()));
  }
  return needs;
}

Needs NeedsOfAllNodes(Context& context, const Table& table) {
  const Needs own{context.timeline.Horizon(), table.holds().Oldest()};
  const Needs others = NeedsOfOtherNodes(context, table.id());
  return {std::min(own.pin, others.pin), std::min(own.hold, others.hold)};
}

std::vector<Holder> HoldersOnOtherNodes(Context& context, const Table& table) {
  std::vector<Holder> holders;
  for (const cluster::Answer& answer : Ask(context, kHoldersCall, table.id())) {
    for (ByteReader in(answer.bytes); !in.done();) {
      holders.push_back({Version(in.ZigZag()), std::string(in.Sized())});
    }
  }
  return holders;
}

std::set<std::string> FilesHeldByOtherNodes(Context& context, TableId table) {
  std::set<std::string> held;
  for (const cluster::Answer& answer : Ask(context, kFilesCall, table)) {
    for (ByteReader in(answer.bytes); !in.done();) held.emplace(in.Sized());
  }
  return held;
}

std::shared_ptr<void> ServePeers(Context& context) {
  const auto serve = [&context](const char* method, void (*write)(Context&, Table*, ByteWriter&)) {
    return context.cluster.Serve(method, [&context, write](std::string_view request) {
      const TableId id(ByteReader(request).ZigZag());
      std::string answer;
      ByteWriter out(answer);
      write(context, context.timeline.definitions()->FindTable(id).get(), out);
      return answer;
    });
  };
  return std::make_shared<std::array<cluster::Cluster::Hold, 3>>(
      std::array{serve(kNeedsCall, WriteNeeds), serve(kHoldersCall, WriteHolders),
                 serve(kFilesCall, WriteFiles)});
}

}  // namespace weir::table
