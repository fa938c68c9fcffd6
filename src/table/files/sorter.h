// Sorts rows: those that fit in memory, or any number by way of a file.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/file_system.h"
#include "table/files/sort_keys.h"

namespace weir::table {

// In batches of about `batch_bytes`. It lets go of `batches` as it copies them.
BatchStream SortInMemory(std::vector<Batch> batches, const SortKeys& keys, size_t batch_bytes);

struct SpillOptions {
  std::string directory;

  // About how much it holds: first as a run that it sorts, and then as a block of each run.
  size_t memory_bytes = 0;

  // Told of the bytes that go to the file or come from it.
  std::function<void(size_t)> on_io;
};

// Reads all of `rows`, none of whose columns is a dictionary, before it returns. `files` and `keys`
// outlive the result, with which the file goes.
BatchStream SortOnDisk(FileSystem& files, const BatchStream& rows, const SortKeys& keys,
                       const SpillOptions& options);

}  // namespace weir::table
