// Finds the rows of one piece by their ids, without reading the piece.
//
// Rows mostly lie in the order of their ids, with gaps. So one block stands for up to 64 of them,
// and a file of five million takes about 2 MB. A sorted file takes four more bytes a row.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "table/scan.h"

namespace weir::table {

class RowLocator {
 public:
  struct Found {
    int64_t position = 0;
    size_t index = 0;  // Among the ids that were asked for.
  };

  // The id of each row, in turn, and then Finish().
  void Add(RowId row);
  void Finish();

  // Those of `rows`, which rise, that are here.
  std::vector<Found> Find(std::span<const RowId> rows) const;

  // `positions` rise. The ids come in any order.
  void AppendIds(std::span<const int64_t> positions, std::vector<RowId>& ids) const;

 private:
  // Rows at consecutive positions. Bit n says that `first + n` is one of them.
  struct Block {
    RowId first;
    uint64_t members = 0;
    int64_t position = 0;

    RowId last() const;
  };

  void AddToBlocks(RowId row);
  void Scatter();

  // Of rows in no order. While they are added, their ids in place of blocks. After that a block's
  // positions are ranks among the ids, and each rank has its row's position here.
  std::vector<RowId> scattered_;
  std::vector<uint32_t> positions_;

  size_t descents_ = 0;        // How often an id was less than the one before.
  std::vector<Block> blocks_;  // In the end by id, and then none reaches past the next one's first.
  int64_t count_ = 0;
};

}  // namespace weir::table
