// One node's part in flushing a table: it writes the files of the partitions that it is asked for.
//
// It knows where the log has every unflushed batch, so it can answer any request. Those that it
// expects to be asked for it decodes ahead. Their rows are only a cache, which no reader sees.
// Thread-safe.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "table/files/data_files.h"
#include "table/spread/lot.h"
#include "table/spread/messages.h"

namespace weir::table::spread {

class NodeShare {
 public:
  explicit NodeShare(Context& context) : context_(context) {}

  // These two are for the log's thread too. Only a batch that is `expected` keeps its attachment.
  void Add(Version version, const log::Entry& batch, bool expected);
  void Forget(Version flushed);

  // Leaves none of the expected batches waiting: those that it cannot decode, or has no room for,
  // stay in the log. `known` is the table's state on this node, however old.
  void DecodeAhead(const State& known);

  // Takes no lock of the table's, since the node that asks has them.
  ShareAnswer Write(const ShareRequest& request, PerSide<DataFiles>& data_files);

  // Of the expected batches that are not decoded, and of those that are.
  size_t waiting_bytes() const;
  size_t memory_bytes() const;

 private:
  enum class Stage : uint8_t { kInLog, kWaiting, kDecoded };

  struct Known {
    Append append;
    Stage stage = Stage::kInLog;
  };

  struct Cached {
    Version last;
    std::shared_ptr<const Lot> lot;
    Reservation memory;
  };

  // What a request covers.
  struct Covered {
    int64_t offsets = 0;
    std::vector<std::shared_ptr<const Lot>> lots;
    std::vector<Append> undecoded;
  };

  // These need `decode_mutex_`.
  void Follow(Version version, codec::DecoderState state);
  bool DecodeLot(uint64_t end);
  Covered Take(const ShareRequest& request);
  void DropLots();

  // Needs `mutex_`. Freeing the result calls waiting writers, so not under the lock.
  Append StopWaiting(Known& known);

  Context& context_;

  // Held while a lot is decoded ahead.
  std::mutex decode_mutex_;
  std::optional<LotDecoder> decoder_;
  Version decoder_version_;
  bool decoder_is_stale_ = false;  // A record has changed its state.

  // Batches are numbered as they come.
  mutable std::mutex mutex_;
  std::deque<Known> batches_;
  uint64_t first_ = 0;
  uint64_t next_to_decode_ = 0;
  std::deque<Cached> lots_;
  size_t waiting_bytes_ = 0;
  size_t memory_bytes_ = 0;
};

}  // namespace weir::table::spread
