weir_part(table
  SOURCES batches.cc contents.cc data_files.cc definitions.cc entries.cc flusher.cc inbox.cc
          lake_side.cc ledger.cc pacer.cc pending_write.cc piece.cc pin.cc scan.cc store.cc
          stored_state.cc table.cc transaction.cc
  USES base schema log iceberg catalog codec)
