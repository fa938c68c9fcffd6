// What a transaction has added to one table, as the parts of its kWrite entries.
//
// Its rows are numbered from zero, in the order they came. Not thread-safe.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "table/entries.h"
#include "table/store.h"

namespace weir::table {

struct ChunkList;

class PendingParts {
 public:
  struct Part {
    WritePart write;
    int64_t first_row = 0;
    SchemaPtr schema;                      // Null for records.
    std::optional<PartitionId> partition;  // Nothing: the one that the commit picks.
  };

  PendingParts(Store& store, TableId table);

  // Of those that have not gone to the log as chunks.
  size_t memory_bytes() const { return open_bytes_ + inline_bytes_; }

  void Add(UserRows rows, std::optional<PartitionId> partition = std::nullopt);
  void Add(const codec::RecordBatch& records, std::optional<PartitionId> partition);

  // A batch whose records have their offsets already. It counts as one row.
  void AddPlaced(Buffer records, PartitionId partition);

  // A row of a part that Closed() has given.
  void Skip(int64_t row);

  // Moves what is in memory to the log. With `in_turn` it first waits as other writers do.
  void Spill(bool in_turn);

  const std::vector<Part>& Closed();

  // Reads a part that has rows, now or after this object has gone.
  std::function<UserRows()> ReaderOf(const Part& part) const;

  void AddEntries(int32_t partitions, std::vector<log::Entry>& entries);

 private:
  void Close();
  void AddPart(WritePart::Kind kind, int64_t count, Buffer bytes, SchemaPtr schema,
               std::optional<PartitionId> partition);

  Store* store_;
  TableId table_;
  std::shared_ptr<ChunkList> chunks_;

  // Rows gather here, so that a part is not made of each single one.
  std::vector<UserRows> open_;
  std::optional<PartitionId> open_partition_;
  size_t open_bytes_ = 0;

  std::vector<Part> parts_;
  size_t inline_bytes_ = 0;
  int64_t row_count_ = 0;
};

}  // namespace weir::table
