// One turn of decoding: some whole commits, made into an Addition to a table's contents.
//
// What the writes mean depends on the kind of table, and is for plain_step.h and
// keyed/keyed_step.h.
#pragma once

#include <span>
#include <vector>

#include "codec/record_batch.h"
#include "log/log.h"
#include "table/contents.h"
#include "table/context.h"
#include "table/entries.h"
#include "table/files/data_files.h"

namespace weir::table {

// An entry that has committed. Without its payload, that is read from the log again.
struct Write {
  Version version;
  Timestamp time;
  log::Entry entry;
  Reservation overhead;
};

// The parts of a table that decoding adds to.
struct StepTarget {
  Context& context;
  Contents& contents;
  PerSide<DataFiles>& data_files;
  const TableDefinition& definition;  // The newest.
};

class Step {
 public:
  Step(const Step&) = delete;
  virtual ~Step() = default;

  // Call it once. If it throws, the contents are as they were.
  void Run(std::span<const Write* const> writes);

 protected:
  explicit Step(StepTarget target);

  virtual void AddRecords(const codec::RecordBatch& records, const codec::Origin& origin) = 0;
  virtual void AddRows(const UserRows& rows, const codec::Origin& origin, Timestamp time) = 0;
  virtual void Delete(const Write& write, std::vector<RowId> rows) = 0;
  virtual void Truncate(const Write& write) = 0;

  // Only a plain table is given records to decode again. Each batch has its base offset.
  virtual void Reparse(const Write& /*write*/, std::span<const codec::RecordBatch> /*batches*/) {}

  // Hands on all that it holds back, and brings decoding() up to date. More writes may follow.
  virtual void Settle() = 0;

  // The contents before this step, which a flush may since have rewritten.
  const State& base() const { return *base_; }
  Decoding& decoding() { return decoding_; }
  const Pieces& added(Side side) const { return addition_.pieces[side]; }

  void Add(Side side, codec::Layout layout, Batch rows);

  // From the contents, and from what this step has added so far.
  void Remove(Removal removal);

 private:
  void Decode(const Write& write);
  void DecodeParts(const Write& write, const Buffer& payload);
  void DecodeAgain(const Write& write, const Buffer& payload);
  void Evolve(log::EntryKind kind, std::string_view payload);
  Buffer BytesOf(const WritePart& part) const;
  void TrySpill();
  void Spill();

  const StepTarget target_;
  const std::shared_ptr<const State> base_;
  std::span<const Write* const> writes_;
  Decoding decoding_;
  Addition addition_;
  size_t added_bytes_ = 0;
  size_t spill_at_bytes_;
};

}  // namespace weir::table
