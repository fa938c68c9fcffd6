// Items that a Tally has put out of memory, in blocks of DuckDB's that spill to disk.
//
// Writing or reading one keeps a single block in memory, however wide the rows are.
#pragma once

#include <duckdb/storage/buffer/buffer_handle.hpp>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "views/engine/library.h"

namespace weir::views::engine {

struct Item {
  std::string_view key;
  std::string_view row;
  int64_t weight = 0;
};

class SortedRun {
 public:
  class Writer;
  class Cursor;

  // An item that is larger than a usual block has one to itself.
  size_t largest_block_bytes() const { return largest_block_bytes_; }

 private:
  struct Block {
    duckdb::shared_ptr<duckdb::BlockHandle> handle;
    size_t bytes = 0;
  };

  std::vector<Block> blocks_;
  size_t largest_block_bytes_ = 0;
};

class SortedRun::Writer {
 public:
  explicit Writer(ClientContext& context);

  // In order.
  void Add(const Item& item);

  SortedRun Finish();

 private:
  void StoreBlock(std::string_view bytes);

  duckdb::BufferManager& buffers_;
  const size_t block_bytes_;
  SortedRun run_;
  std::string block_;
};

class SortedRun::Cursor {
 public:
  // Starts before the first item. `run` outlives it.
  Cursor(ClientContext& context, const SortedRun& run);

  // False at the end.
  bool Advance();

  // Valid until the next Advance().
  const Item& item() const { return item_; }

 private:
  duckdb::BufferManager& buffers_;
  std::span<const Block> unread_;
  duckdb::BufferHandle pinned_;
  ByteReader reader_{""};
  Item item_;
};

}  // namespace weir::views::engine
