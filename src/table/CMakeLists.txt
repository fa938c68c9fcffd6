weir_part(table
  SOURCES activity.cc backlog.cc batches.cc changes.cc commit_times.cc contents.cc definitions.cc
          dropped_tables.cc duties.cc entries.cc event_times.cc evolution.cc gates.cc history.cc
          inbox.cc key_definition.cc ledger.cc logged_schemas.cc namespace_properties.cc pacer.cc
          peers.cc pending_parts.cc pending_write.cc piece.cc pin.cc pinned_fields.cc plain_step.cc
          reparse.cc retention.cc rollback.cc row_locator.cc row_set.cc scan.cc step.cc store.cc
          store_checkpoints.cc stored_records.cc stored_state.cc table.cc tags.cc topic_start.cc
          transaction.cc watermark.cc files/adopter.cc files/arrangement.cc files/daily_tags.cc
          files/data_files.cc files/file_layouts.cc files/file_series.cc files/file_writers.cc
          files/flusher.cc files/flusher_adoption.cc files/flusher_upkeep.cc files/lake_side.cc
          files/own_files.cc files/side_names.cc files/sort_keys.cc files/sorter.cc files/splice.cc
          files/sweeper.cc files/upkeep.cc files/upkeep_calls.cc keyed/applier.cc
          keyed/bag_appender.cc keyed/bag_copies.cc keyed/cells.cc keyed/change_builder.cc
          keyed/entry.cc keyed/key_index.cc keyed/keyed_step.cc keyed/lookup.cc keyed/merger.cc
          keyed/notes.cc keyed/pending_changes.cc keyed/retry.cc keyed/row_cells.cc
          lake/admission.cc lake/append_check.cc lake/append_entry.cc lake/deletes.cc lake/digest.cc
          lake/engine_catalog.cc lake/expiry.cc lake/lake_history.cc lake/lake_rows.cc
          lake/lake_state.cc lake/lake_table.cc lake/locations.cc lake/merge.cc lake/orphans.cc
          lake/plain_append.cc lake/rebase.cc lake/replacement.cc lake/snapshot_files.cc
          lake/value_check.cc spread/gathering.cc spread/lot.cc spread/messages.cc
          spread/node_share.cc spread/runs.cc spread/share_writer.cc spread/spread.cc
  USES cluster base schema log iceberg catalog codec kv)
