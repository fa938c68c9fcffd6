// What one transaction does to the columns and the format of one table.
//
// The changes are worked into the decoder's state while the table's gate is closed, and the log
// takes the whole new state. So they meet the very columns that inference has reached, and recovery
// has nothing to work out again. No file changes.
#pragma once

#include <variant>
#include <vector>

#include "log/log.h"
#include "schema/schema_change.h"
#include "table/definitions.h"
#include "table/pin.h"

namespace weir::table {

class Store;

// Whether decoding must hear of this change of a definition, and what it then makes of it.
bool AffectsDecoding(const TableDefinition& before, const TableDefinition& after);
codec::DecoderState FollowDefinition(codec::DecoderState state, const TableDefinition& definition);

// Not thread-safe.
class Evolution {
 public:
  using Change = std::variant<SchemaChange, codec::Format>;

  Evolution(Store& store, TablePtr table);

  // Returns the columns after it. Throws, naming it, if it would break the table's key, merge
  // options, arrangement or watermark, or round a value.
  SchemaPtr Add(Change change);

  SchemaPtr columns() const;

  // Makes the changes in `definition` too, and throws as Add() does. No write to the table may come
  // between this and the commit, whose own writes, if it `also_writes`, come before the entry.
  log::Entry Finish(TableDefinition& definition, bool also_writes);

 private:
  // On all that is committed.
  codec::DecoderState ApplyAll(TableDefinition& definition) const;

  Store& store_;
  const TablePtr table_;
  std::vector<Change> changes_;
  const Pin first_read_;  // Add() has looked at the rows up to here.
};

}  // namespace weir::table
