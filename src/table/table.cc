#include "table/table.h"

#include <algorithm>

#include "table/activity.h"
#include "table/files/adopter.h"
#include "table/files/flusher.h"
#include "table/fixed_columns.h"
#include "table/history.h"
#include "table/inbox.h"
#include "table/keyed/key_index.h"
#include "table/keyed/keyed_step.h"
#include "table/keyed/lookup.h"
#include "table/lake/lake_table.h"
#include "table/peers.h"
#include "table/plain_step.h"
#include "table/spread/spread.h"

namespace weir::table {
namespace {

// A lake table's flusher has nothing to write, and must not take the engines' files for its own.
TableDefinition WithoutLakeDirectory(TableDefinition definition) {
  definition.lake_directory.clear();
  return definition;
}

}  // namespace

Table::Table(Context& context, const TableDefinition& definition, std::string_view progress)
    : context_(context),
      created_as_(definition),
      definition_(std::make_shared<const TableDefinition>(definition)),
      activity_(std::make_unique<Activity>()),
      flusher_(std::make_unique<Flusher>(
          context, WithoutLakeDirectory(definition), definition.is_lake() ? "" : progress,
          *activity_,
          Flusher::Adoption{[this](Progress made) { adopter_->Announce(std::move(made)); },
                            [this] { adopter_->Adopt(); }})),
      index_(key() != nullptr
                 ? std::make_unique<KeyIndex>(context, id(), *key(), flusher_->contents())
                 : nullptr),
      inbox_(std::make_unique<Inbox>(context, flusher_->contents().Current()->version,
                                     std::bind_front(&Table::Decode, this),
                                     [this] { adopter_->Adopt(); })),
      adopter_(std::make_shared<Adopter>(context, *flusher_, *inbox_, index_.get())),
      spread_(std::make_shared<Spread>(context, *this)),
      lake_(definition.is_lake() ? std::make_shared<LakeTable>(context, *this, holds_, progress)
                                 : nullptr) {}

Table::~Table() = default;

std::shared_ptr<const TableDefinition> Table::definition() const {
  const std::scoped_lock lock(mutex_);
  return definition_;
}

void Table::Redefine(const TableDefinition& definition) {
  flusher_->Redefine(definition);
  const std::scoped_lock lock(mutex_);
  definition_ = std::make_shared<const TableDefinition>(definition);
}

void Table::DecodeCommitted() { inbox_->DecodeThrough(context_.timeline.latest()); }

void Table::Decode(std::span<const Write* const> writes) {
  const auto newest = definition();
  const StepTarget target{context_, flusher_->contents(), flusher_->data_files(), *newest};
  // All nodes must decode alike, so in a cluster it is the writer who asks for history.
  const bool history_is_held = !context_.cluster.is_shared() && holds_.Oldest() != Version::Max();
  if (!index_) return PlainStep(target, history_is_held).Run(writes);
  if (index_->appender().TryDecode(target, writes)) return;
  index_->Change([&](kv::Map& map) { KeyedStep(target, *key(), *index_, map).Run(writes); });
}

codec::Layout Table::CurrentLayout(Side side) {
  if (lake_) return lake_->CurrentLayout(side);
  if (side == Side::kErrors) return codec::ErrorsLayout();
  auto state = flusher_->contents().Current();
  // Callers go on to use the decoder's options, and away from home nothing else would decode them.
  if (const Version evolved = inbox_->last_evolution(); state->version < evolved) {
    inbox_->DecodeThrough(std::min(evolved, context_.timeline.latest()));
    state = flusher_->contents().Current();
  }
  const SchemaPtr declared = FixedColumns(*definition());
  const FieldId decoded = state->LayoutOf(Side::kRows).schema->last_id();
  if (declared ? declared->last_id() <= decoded : spread_->StaysRaw(*state)) {
    return state->LayoutOf(side);
  }
  DecodeCommitted();
  return flusher_->contents().Current()->LayoutOf(side);
}

std::shared_ptr<const State> Table::StateFor(Version from, const Pin& pin) {
  inbox_->DecodeThrough(pin.version());
  auto state = flusher_->contents().Current();
  RequireHistory(*state, from);
  return state;
}

Scan Table::KeepAlive(Scan scan) {
  for (Source& source : scan.sources) {
    source.open = [table = shared_from_this(), open = std::move(source.open)] { return open(); };
  }
  return scan;
}

Scan Table::Read(const Pin& pin, Side side) { return Read(pin, side, {}); }

Scan Table::Read(const Pin& pin, Side side, std::span<const RowId> without) {
  if (lake_) return lake_->Read(pin, side);
  return KeepAlive(ReadAt(*StateFor(pin.version(), pin), side, pin.version(), without));
}

Scan Table::ReadSome(const Pin& pin, Side side, const BoundsFilter& wanted) {
  if (lake_) return lake_->Read(pin, side);
  return KeepAlive(ReadAt(*StateFor(pin.version(), pin), side, pin.version(), {}, wanted));
}

Version Table::history_start() const {
  return lake_ ? lake_->history_start() : flusher_->contents().Current()->history_start;
}

std::shared_ptr<void> Table::HoldHistory(Version version, std::string holder) {
  using Hold = std::pair<TablePtr, std::shared_ptr<const Version>>;
  return std::make_shared<Hold>(shared_from_this(), holds_.Hold(version, std::move(holder)));
}

std::vector<Holder> Table::HoldersOfRemovedRows() {
  adopter_->Adopt();
  const auto state = flusher_->contents().Current();
  Version last;
  for (const Piece& piece : state->pieces[Side::kChanges]) {
    last = std::max(last, piece.bounds().max_version);
  }
  for (const Retired& rows : state->retired) last = std::max(last, rows.version);
  std::vector<Holder> holders = holds_.Before(last);
  std::ranges::move(context_.timeline.pinned().Before(last), std::back_inserter(holders));

  // Which rows another node has retired is not known here.
  last = std::max(last, state->history_start);
  for (Holder& other : HoldersOnOtherNodes(context_, *this)) {
    const auto is_same = [&](const Holder& own) {
      return !own.name.empty() && own.name == other.name;
    };
    if (other.version < last && std::ranges::none_of(holders, is_same)) {
      holders.push_back(std::move(other));
    }
  }
  return holders;
}

Watermark Table::CurrentWatermark() {
  DecodeCommitted();
  const auto newest = definition();
  Watermark watermark = flusher_->contents().Current()->decoding->watermark;
  watermark.Follow(newest->watermark, newest->partitions, context_.clock.Now());
  return watermark;
}

bool Table::WrittenAfter(Version version) const {
  return (lake_ ? lake_->last_write() : inbox_->last_write()) > version;
}

Delta Table::Changes(Version from, const Pin& to) {
  if (lake_) return lake_->Changes(from, to);
  Delta delta = NetChanges(*StateFor(from, to), {from, to.version()});
  return {KeepAlive(std::move(delta.added)), KeepAlive(std::move(delta.removed))};
}

Scan Table::ChangeLog(Version from, const Pin& to) {
  if (lake_) return lake_->ChangeLog(from, to);
  return KeepAlive(
      (index_ ? KeyedChangeLog : PlainChangeLog)(*StateFor(from, to), {from, to.version()}));
}

Batch Table::Lookup(const Pin& pin, const arrow::RecordBatch& keys, const Schema& schema,
                    std::span<const int> fields) {
  inbox_->DecodeThrough(pin.version());
  return table::Lookup{*index_, *key(), pin.version(), schema, fields}.OfKeys(keys);
}

Batch Table::LookupRange(const Pin& pin, const arrow::RecordBatch& bounds, size_t max_rows,
                         const Schema& schema, std::span<const int> fields) {
  inbox_->DecodeThrough(pin.version());
  return table::Lookup{*index_, *key(), pin.version(), schema, fields}.OfRange(bounds, max_rows);
}

std::optional<std::vector<Offset>> Table::EndOffsets(bool may_wait) {
  if (may_wait) DecodeCommitted();
  const Version last_write = inbox_->last_write();
  const auto state = flusher_->contents().Current();
  if (!may_wait && state->version < last_write) return std::nullopt;
  return state->decoding->end_offsets;
}

bool Table::HasAll(std::span<const RowId> rows) {
  DecodeCommitted();
  const auto state = flusher_->contents().Current();
  std::vector<bool> found(rows.size());
  for (const Side side : {Side::kRows, Side::kErrors}) {
    if (index_ && side == Side::kRows) continue;
    for (const Piece& piece : state->pieces[side]) {
      for (const RowLocator::Found& row : piece.Find(rows)) found[row.index] = true;
    }
  }
  return std::ranges::count(found, false) == 0;
}

std::optional<std::string> Table::FindMisfit(const codec::RecordBatch& records) {
  CurrentLayout(Side::kRows);
  const auto decoding = flusher_->contents().Current()->decoding;
  return index_ ? codec::FindMisfit(decoding->decoder, RulesOf(*key()), records)
                : codec::FindMisfit(decoding->decoder, records);
}

void Table::Flush(Side side) {
  if (lake_) return lake_->Publish();
  spread_->Flush(side, [&](Version wanted) {
    const auto decode = [&] { inbox_->DecodeThrough(std::max(wanted, spread_->EagerLimit())); };
    decode();
    flusher_->Flush(side, [&] {
      decode();
      return index_ ? index_->Freeze() : flusher_->contents().Freeze();
    });
  });
  if (!index_) return;
  index_->SaveThrough(flusher_->contents().Current()->flushed);
  context_.on_tail_changed();
}

std::optional<iceberg::Table> Table::Lake(Side side) { return flusher_->Lake(side); }

std::vector<LakeFile> Table::LakeFiles(Side side) {
  adopter_->Adopt();
  const auto lake = flusher_->contents().Current()->lake;
  std::vector<LakeFile> files;
  for (const Piece& piece : (*lake)[side]) files.push_back({piece.file(), piece.removed_count()});
  return files;
}

bool Table::MergeFiles(Side side, const std::vector<std::string>& locations) {
  return flusher_->Merge(side, locations);
}

void Table::ExpireSnapshots(Timestamp time) { flusher_->ExpireSnapshots(time); }

void Table::ExpireHistory(Timestamp time) {
  const Version horizon = context_.timeline.Horizon();
  flusher_->contents().ForgetRetired(horizon);
  flusher_->ExpireHistory(std::min({context_.timeline.VersionAt(time), horizon, holds_.Oldest()}));
}

bool Table::RemoveUnusedFiles(std::chrono::microseconds grace) {
  flusher_->contents().ForgetRetired(context_.timeline.Horizon());
  return flusher_->RemoveUnusedFiles(grace);
}

TableStats Table::Stats() {
  if (lake_) return lake_->Stats();
  // A busy topic's records count as rows until they are flushed, or each scrape of the metrics
  // would have one node decode all partitions.
  inbox_->DecodeThrough(spread_->EagerLimit());
  auto state = flusher_->contents().Current();
  const std::optional<int64_t> undecoded = spread_->RecordsAfter(*state);
  if (!undecoded) {
    DecodeCommitted();
    state = flusher_->contents().Current();
  }
  TableStats stats{.rows = undecoded.value_or(0),
                   .tail_bytes = static_cast<int64_t>(state->piece_bytes + spread_->memory_bytes()),
                   .flushed_version = state->flushed};
  for (const Side side : {Side::kRows, Side::kErrors}) {
    for (const Piece& piece : state->pieces[side]) {
      (side == Side::kRows ? stats.rows : stats.error_rows) +=
          piece.row_count() - piece.removed_count();
      if (!piece.file()) continue;
      ++stats.files;
      stats.file_bytes += piece.file()->size_bytes;
    }
  }
  return stats;
}

}  // namespace weir::table
