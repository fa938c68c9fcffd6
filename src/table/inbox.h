// The writes to one table that have committed and are not yet decoded, and their decoding.
//
// Whoever needs them decodes them: a reader for itself, or the pool once enough have gathered to
// make a good batch. One thread decodes at a time, in version order. Thread-safe.
#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "log/log.h"
#include "table/contents.h"
#include "table/context.h"
#include "table/data_files.h"

namespace weir::table {

class Inbox {
 public:
  Inbox(Context& context, Contents& contents, PerSide<DataFiles>& data_files);
  ~Inbox();

  // A kRecords, kWrite or kDelete entry, before `version` is the latest. Without its payload it
  // takes almost no memory, and is read from the log again.
  void Add(Version version, Timestamp time, log::Entry entry);

  // Returns once the contents hold every write up to `version`, which has committed. If it throws,
  // the writes are still here.
  void DecodeThrough(Version version);

  // Gives back the memory of the waiting writes, for when nothing may decode them soon.
  void Shed();

  size_t waiting_bytes() const;

 private:
  struct Write {
    Version version;
    Timestamp time;
    log::Entry entry;
    Reservation overhead;
  };

  std::vector<const Write*> NextStep(Version limit) const;
  void DecodeStep(const std::vector<const Write*>& writes);
  void Decode(const Write& write);
  void DecodeParts(const Write& write, const Buffer& payload);
  void Receive(codec::Decoded decoded);
  void TrySpill();
  void Spill();

  Context& context_;
  Contents& contents_;
  PerSide<DataFiles>& data_files_;

  mutable std::mutex mutex_;
  std::condition_variable step_ended_;
  std::deque<Write> writes_;  // Each stays until its rows are in the contents.
  size_t waiting_bytes_ = 0;
  bool decoding_ = false;

  // Only the thread that is decoding touches these.
  std::unique_ptr<codec::Decoder> decoder_;
  Addition addition_;
  size_t addition_bytes_ = 0;
  size_t spill_at_bytes_ = 0;
};

}  // namespace weir::table
