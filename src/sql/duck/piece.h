// The unit of work of a scan, and the two readers that make such units.
#pragma once

#include <memory>
#include <span>

#include "sql/duck/library.h"
#include "sql/duck/scope.h"
#include "table/scan.h"

namespace weir::sql::duck {

// A column of the chunks that a scan reads.
struct Slot {
  // One of the scan's schema's fields(), and its place there. Null for what the scan computes.
  const Field* field = nullptr;
  int position = 0;

  LogicalType type;

  // Its children are the fields of a struct that the query uses. With none, it uses all.
  duckdb::ColumnIndex used;

  const duckdb::TableFilter* filter = nullptr;
};

// Visible rows that one thread reads in order.
class Piece {
 public:
  virtual ~Piece() = default;

  // Fills the slots that have a field. Leaves `rows` empty at the end.
  virtual void Read(DataChunk& rows) = 0;

  // Whether the rows already pass that slot's filter.
  virtual bool AppliesFilter(size_t /*slot*/) const { return false; }
};

// Any sources, one after the other, by way of Arrow.
std::unique_ptr<Piece> ReadBatches(ClientContext& context, std::span<const Slot> slots,
                                   const codec::Layout& layout,
                                   std::span<const table::Source* const> sources);

// DuckDB's Parquet reader, set up for one scan. Thread-safe.
class ParquetScan {
 public:
  class File;

  ParquetScan(ClientContext& context, std::span<const Slot> slots);
  ~ParquetScan();

  // The file's fields must have the ids that the scan's schema gives them.
  std::shared_ptr<File> Open(const table::Source& source) const;

  // Null after the last. Calls for one file take turns.
  static std::unique_ptr<Piece> NextRowGroup(const std::shared_ptr<File>& file,
                                             duckdb::ExecutionContext& context);

 private:
  ClientContext& context_;
  const std::span<const Slot> slots_;
  LentFiles& lender_;
  duckdb::unique_ptr<duckdb::FunctionData> binding_;
};

}  // namespace weir::sql::duck
