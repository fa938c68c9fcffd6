// Writes the rows that one request covers to files, in bounded memory.
#pragma once

#include <vector>

#include "table/files/data_files.h"
#include "table/spread/lot.h"
#include "table/spread/messages.h"

namespace weir::table::spread {

// Unless it finishes, its files are removed.
class ShareWriter {
 public:
  // All three outlive it.
  ShareWriter(const ShareRequest& request, const LotDecoder& decoder,
              PerSide<DataFiles>& data_files)
      : request_(request), decoder_(decoder), data_files_(data_files) {}

  // Leaves out the rows that the request does not cover.
  void Add(const Lot& lot);

  // Lets go of the lots so far.
  void EndFiles();

  // All of it but `offsets`.
  ShareAnswer Finish() &&;

 private:
  Source Covered(const Piece& piece) const;

  const ShareRequest& request_;
  const LotDecoder& decoder_;
  PerSide<DataFiles>& data_files_;

  PerSide<std::vector<Source>> sources_;
  PerSide<Pieces> files_;
  std::vector<EventTime> event_times_;
};

}  // namespace weir::table::spread
