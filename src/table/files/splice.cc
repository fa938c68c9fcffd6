#include "table/files/splice.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <iterator>
#include <unordered_map>

#include "table/batches.h"

namespace weir::table {
namespace {

constexpr size_t kIdsAtOnce = size_t{1} << 20U;

using ByIdentity = std::unordered_map<const void*, const Piece*>;

ByIdentity Index(const Pieces& pieces) {
  ByIdentity index;
  for (const Piece& piece : pieces) index.emplace(piece.identity(), &piece);
  return index;
}

Pieces NotIn(const ByIdentity& others, const Pieces& pieces) {
  Pieces missing;
  std::ranges::copy_if(pieces, std::back_inserter(missing),
                       [&](const Piece& piece) { return !others.contains(piece.identity()); });
  return missing;
}

int64_t LiveRowsOf(const Pieces& pieces) {
  int64_t rows = 0;
  for (const Piece& piece : pieces) rows += piece.row_count() - piece.removed_count();
  return rows;
}

// Adds the rows written by `version` to `older`, and the rest to `newer`.
void Split(const Piece& piece, Version version, DataFiles& data_files, Pieces& older,
           Pieces& newer) {
  if (piece.bounds().max_version <= version) return older.push_back(piece);
  if (piece.bounds().min_version > version) return newer.push_back(piece);

  const Piece& early = older.emplace_back(piece.WithRemoved(piece.At(version).hidden));
  std::vector<int64_t> unwanted;
  for (int64_t position = 0; position < piece.row_count(); ++position) {
    if (!early.IsRemoved(position) || piece.IsRemoved(position)) unwanted.push_back(position);
  }
  if (std::ssize(unwanted) == piece.row_count()) return;
  if (piece.batch()) {
    newer.emplace_back(piece.layout(), Without(piece.batch(), unwanted));
    return;
  }
  // A flush takes a spilled file as it is, and the lake must not get the older rows twice.
  const Source late = piece.WithRemoved(Share(std::move(unwanted))).Surviving();
  std::ranges::move(data_files.Write({late}, piece.layout()), std::back_inserter(newer));
}

// Removes from `files` the rows that `survivors` do not have.
void KeepOnly(const Pieces& survivors, Pieces& files) {
  std::vector<std::vector<bool>> kept;
  kept.reserve(files.size());
  for (const Piece& file : files) kept.emplace_back(file.row_count());

  std::vector<RowId> ids;
  const auto mark = [&] {
    std::ranges::sort(ids);
    for (size_t i = 0; i < files.size(); ++i) {
      for (const RowLocator::Found& row : files[i].Find(ids)) kept[i][row.position] = true;
    }
    ids.clear();
  };
  for (const Piece& piece : survivors) {
    for (int64_t next = 0; next < piece.row_count();) {
      std::vector<int64_t> positions;
      for (; next < piece.row_count() && positions.size() < kIdsAtOnce; ++next) {
        if (!piece.IsRemoved(next)) positions.push_back(next);
      }
      piece.AppendIds(positions, ids);
      if (ids.size() >= kIdsAtOnce) mark();
    }
  }
  mark();

  for (size_t i = 0; i < files.size(); ++i) {
    std::vector<int64_t> removed;
    for (int64_t position = 0; position < files[i].row_count(); ++position) {
      if (!kept[i][position]) removed.push_back(position);
    }
    files[i] = files[i].WithRemoved(Share(std::move(removed)));
  }
}

}  // namespace

Pieces Splice(const SpliceInput& input, DataFiles& data_files) {
  const ByIdentity own = Index(input.own);
  const ByIdentity lake = Index(input.lake);
  Pieces fresh = NotIn(own, input.lake);

  // With no flush in between, it is as if this node had merged them.
  if (input.flushed == input.old_flushed) {
    Pieces pieces = input.own;
    Rewrite{.inputs = NotIn(lake, input.old_lake), .outputs = std::move(fresh)}.ApplyTo(pieces);
    return pieces;
  }

  Pieces older;
  Pieces newer;
  for (const Piece& piece : NotIn(lake, input.own)) {
    if (!piece.empty()) Split(piece, input.flushed, data_files, older, newer);
  }
  // The lake has fewer only if history has expired, and history loses no single rows.
  if (LiveRowsOf(older) < LiveRowsOf(fresh)) KeepOnly(older, fresh);

  Pieces pieces;
  auto next_fresh = fresh.begin();
  for (const Piece& file : input.lake) {
    const auto known = own.find(file.identity());
    pieces.push_back(known != own.end() ? *known->second : *next_fresh++);
  }
  std::ranges::move(newer, std::back_inserter(pieces));
  return pieces;
}

}  // namespace weir::table
