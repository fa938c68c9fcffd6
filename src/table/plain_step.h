// Decodes the writes of a plain table: each record is a row, and a deleted row is copied to
// kChanges.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "table/step.h"

namespace weir::table {

class PlainStep final : public Step {
 public:
  // Unless `history_is_held`, the rows that the queue discards are not copied.
  PlainStep(StepTarget target, bool history_is_held)
      : Step(target), history_is_held_(history_is_held) {}

 private:
  struct Deleted {
    RowId row;
    const Write* by = nullptr;
  };

  void AddRecords(const codec::RecordBatch& records, const codec::Origin& origin) override;
  void AddRows(const UserRows& rows, const codec::Origin& origin, Timestamp time) override;
  void Delete(const Write& write, std::vector<RowId> rows) override;
  void Truncate(const Write& write) override;
  void Reparse(const Write& write, std::span<const codec::RecordBatch> batches) override;
  void Settle() override;

  codec::Decoder& decoder();
  void Receive(codec::Decoded decoded);
  void FinishDecoder();
  void AddFormerlyRaw(const UserRows& rows, const codec::Origin& origin, Timestamp time);
  void RecordDeleted();

  // Copies those of `rows`, which rise, that are live, and returns their places among them.
  // `writes` says which removed the one at a place.
  std::vector<size_t> RecordAll(std::span<const RowId> rows,
                                const std::function<const Write&(size_t)>& writes);

  // `writes` says which removed each of the source's rows, in turn.
  void Record(const Source& rows, const std::function<const Write&()>& writes);

  // The pieces of kRows as this step has left them so far.
  Pieces LivePieces();
  void RemoveRows(Removal removal);

  const bool history_is_held_;
  std::optional<codec::Decoder> decoder_;

  // While the rows of an UPDATE are decoded: them, and the offset of the first.
  const UserRows* updated_ = nullptr;
  Offset first_updated_;

  // Deletes are gathered, so that a run of small ones reads each row group once.
  std::vector<Deleted> deleted_;
  std::optional<Pieces> base_pieces_;
};

}  // namespace weir::table
