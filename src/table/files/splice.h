// Puts a node's own pieces on top of a lake that another node has committed, with no second decode.
//
// Every node decodes the same writes to the same rows. So a lake at version F has just the rows of
// this node's pieces that were written by F, and beside them those that were removed after F.
#pragma once

#include "table/contents.h"
#include "table/files/data_files.h"

namespace weir::table {

// One side of a table. A file that two of these have is the same piece in both.
struct SpliceInput {
  const Pieces& own;       // At a version after `flushed`.
  const Pieces& old_lake;  // On which `own` rests.
  Version old_flushed;
  const Pieces& lake;
  Version flushed;
};

// The rows of `own`, in the files of `lake` as far as those have them. It reads only the ids of
// files that have come or gone, and those only if rows were removed after `flushed`.
Pieces Splice(const SpliceInput& input, DataFiles& data_files);

}  // namespace weir::table
