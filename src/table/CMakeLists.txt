weir_part(table
  SOURCES batches.cc changes.cc commit_times.cc contents.cc data_files.cc definitions.cc entries.cc
          flusher.cc gates.cc history.cc inbox.cc key_definition.cc lake_side.cc ledger.cc pacer.cc
          pending_parts.cc pending_write.cc piece.cc pin.cc plain_step.cc row_locator.cc row_set.cc
          scan.cc step.cc store.cc stored_state.cc table.cc transaction.cc
          keyed/applier.cc keyed/cells.cc keyed/change_builder.cc keyed/entry.cc keyed/key_index.cc
          keyed/keyed_step.cc keyed/lookup.cc keyed/merger.cc keyed/pending_changes.cc
          watermark.cc
          event_times.cc
          topic_start.cc
          retention.cc
          dropped_tables.cc
          pinned_fields.cc
          keyed/notes.cc
          activity.cc
          arrangement.cc
          own_files.cc
          namespace_properties.cc
          file_layouts.cc
          sort_keys.cc
          sorter.cc
          file_series.cc
          file_writers.cc
          sweeper.cc
          tags.cc
          daily_tags.cc
          upkeep.cc
          evolution.cc
          stored_records.cc
          reparse.cc
          rollback.cc
          keyed/retry.cc
          lake/admission.cc
          lake/append_entry.cc
          lake/deletes.cc
          lake/digest.cc
          lake/engine_catalog.cc
          lake/expiry.cc
          lake/lake_history.cc
          lake/lake_rows.cc
          lake/lake_state.cc
          lake/lake_table.cc
          lake/locations.cc
          lake/merge.cc
          lake/orphans.cc
          lake/plain_append.cc
          lake/rebase.cc
          lake/replacement.cc
          lake/snapshot_files.cc
          lake/value_check.cc
          logged_schemas.cc
          side_names.cc
  USES base schema log iceberg catalog codec kv)
