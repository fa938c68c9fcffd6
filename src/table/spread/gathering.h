// Has the nodes that hold a table's partitions write the files of one run, all at once.
#pragma once

#include <functional>
#include <optional>

#include "table/context.h"
#include "table/files/data_files.h"
#include "table/files/flusher.h"
#include "table/spread/messages.h"
#include "table/spread/runs.h"

namespace weir::table::spread {

struct Gathering {
  Context& context;
  const TableDefinition& definition;
  PerSide<DataFiles>& data_files;
  std::function<ShareAnswer(const ShareRequest&)> write_here;

  // `before` is the decoding as of the run's start. The caller holds the lake's lock until it has
  // committed the files, which keeps sweeps from them. The partitions of a node that fails go to
  // their new holder, or else are written here. Nothing if the run must be decoded in order.
  std::optional<ReadyFiles> Gather(const Run& run, const Decoding& before) const;
};

}  // namespace weir::table::spread
