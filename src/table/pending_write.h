// What a transaction has added to one table and deleted from it, before it commits.
//
// Its own rows are numbered from zero in the partition kUncommitted. Not thread-safe.
#pragma once

#include <memory>
#include <vector>

#include "table/entries.h"
#include "table/piece.h"
#include "table/store.h"

namespace weir::table {

struct ChunkList;

class PendingWrite {
 public:
  PendingWrite(Store& store, TablePtr table);

  const TablePtr& table() const { return table_; }

  // The rows and records that have not gone to the log as chunks.
  size_t memory_bytes() const { return open_bytes_ + inline_bytes_; }

  void Insert(const SchemaPtr& schema, const Batch& rows);
  void InsertRecords(const codec::RecordBatch& records);
  void Delete(std::span<const RowId> rows);

  // Moves what is in memory to the log.
  void Spill();

  // Makes `scan`, of the committed rows, show this transaction's changes.
  void Amend(Scan& scan, Side side);

  // Throws kConflict if a commit after `version`, which is pinned, deleted one of the same rows.
  void RequireNotDeletedSince(Version version);

  // Throws kConflict if a column that it wrote has been widened meanwhile.
  void AddEntries(std::vector<log::Entry>& entries);

 private:
  struct Part {
    WritePart write;
    int64_t first_row = 0;
    SchemaPtr schema;  // Null for records.
  };

  const DeletionPtr& Deleted();
  void ClosePart();
  void AddPart(WritePart::Kind kind, int64_t count, Buffer bytes, SchemaPtr schema);
  Source SourceOf(const Part& part, codec::Format format) const;

  Store& store_;
  TablePtr table_;
  std::shared_ptr<ChunkList> chunks_;

  // Rows gather here, so that a part is not made of each single one.
  SchemaPtr open_schema_;
  std::vector<Batch> open_rows_;
  size_t open_bytes_ = 0;

  std::vector<Part> parts_;
  size_t inline_bytes_ = 0;
  int64_t row_count_ = 0;

  // Committed rows. A statement deletes them a few at a time, so they are sorted only when needed.
  DeletionPtr deleted_;
  std::vector<RowId> unsorted_deleted_;
};

}  // namespace weir::table
