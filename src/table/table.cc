#include "table/table.h"

#include "table/flusher.h"
#include "table/inbox.h"

namespace weir::table {
namespace {

int64_t DeletedRows(const Piece& piece, Version by) {
  const Positions deleted = piece.DeletedBy(by);
  return deleted ? std::ssize(*deleted) : 0;
}

}  // namespace

Table::Table(Context& context, const TableDefinition& definition, std::string_view progress)
    : context_(context),
      created_as_(definition),
      definition_(std::make_shared<const TableDefinition>(definition)),
      flusher_(std::make_unique<Flusher>(context, definition, progress)),
      inbox_(std::make_unique<Inbox>(context, flusher_->contents(), flusher_->data_files())) {}

Table::~Table() = default;

std::shared_ptr<const TableDefinition> Table::definition() const {
  const std::scoped_lock lock(mutex_);
  return definition_;
}

void Table::Redefine(const TableDefinition& definition) {
  const std::scoped_lock lock(mutex_);
  definition_ = std::make_shared<const TableDefinition>(definition);
}

void Table::DecodeCommitted() { inbox_->DecodeThrough(context_.timeline.latest()); }

codec::Layout Table::CurrentLayout(Side side) {
  if (side == Side::kRows && !created_as_.declared) DecodeCommitted();
  return flusher_->contents().Current()->LayoutOf(side);
}

Scan Table::Read(const Pin& pin, Side side) {
  inbox_->DecodeThrough(pin.version());
  const auto state = flusher_->contents().Current();
  Scan scan{.layout = state->LayoutOf(side)};
  for (const Piece& piece : state->pieces[side]) {
    if (piece.bounds().min_version > pin.version()) continue;
    Source source = piece.At(pin.version());
    if (source.hidden && std::ssize(*source.hidden) == source.row_count) continue;
    // A scan may outlive its pin, and a dropped table's files stay for as long as the table does.
    if (source.file)
      source.open = [table = shared_from_this(), open = std::move(source.open)] { return open(); };
    scan.sources.push_back(std::move(source));
  }
  return scan;
}

std::optional<std::string> Table::FindMisfit(const codec::RecordBatch& records) {
  if (!created_as_.declared) DecodeCommitted();
  return codec::FindMisfit(*flusher_->contents().Current()->decoder, records);
}

void Table::Flush(Side side) {
  DecodeCommitted();
  flusher_->Flush(side, [this] { DecodeCommitted(); });
}

std::optional<iceberg::Table> Table::Lake(Side side) { return flusher_->Lake(side); }

std::vector<LakeFile> Table::LakeFiles(Side side) {
  const auto state = flusher_->contents().Current();
  // A merge cannot drop the rows that a pin still sees, so they do not count towards one.
  const Version droppable = std::min(state->flushed, context_.timeline.Horizon());
  std::vector<LakeFile> files;
  for (const Piece& piece : state->pieces[side]) {
    if (state->InLake(piece)) files.push_back({piece.file(), DeletedRows(piece, droppable)});
  }
  return files;
}

bool Table::MergeFiles(Side side, const std::vector<std::string>& locations) {
  const Pin pin = context_.timeline.PinLatest();
  inbox_->DecodeThrough(pin.version());
  return flusher_->Merge(side, locations);
}

void Table::ExpireSnapshots(Timestamp time) { flusher_->ExpireSnapshots(time); }

bool Table::RemoveUnusedFiles(std::chrono::microseconds grace) {
  return flusher_->RemoveUnusedFiles(grace);
}

std::set<DeletionPtr> Table::DeletionsAfter(Version version) {
  DecodeCommitted();
  const auto state = flusher_->contents().Current();
  std::set<DeletionPtr> later;
  for (const Side side : kSides) {
    for (const Piece& piece : state->pieces[side]) {
      for (const DeletionPtr& deletion : piece.RecentDeletions()) {
        if (deletion->version > version) later.insert(deletion);
      }
    }
  }
  return later;
}

TableStats Table::Stats() {
  DecodeCommitted();
  const auto state = flusher_->contents().Current();
  TableStats stats{.tail_bytes = static_cast<int64_t>(state->MemoryBytes()),
                   .flushed_version = state->flushed};
  for (const Side side : kSides) {
    for (const Piece& piece : state->pieces[side]) {
      (side == Side::kRows ? stats.rows : stats.error_rows) +=
          piece.row_count() - DeletedRows(piece, state->version);
      if (!piece.file()) continue;
      ++stats.files;
      stats.file_bytes += piece.file()->size_bytes;
    }
  }
  return stats;
}

}  // namespace weir::table
