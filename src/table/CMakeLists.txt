weir_part(table
  SOURCES activity.cc adopter.cc arrangement.cc backlog.cc batches.cc changes.cc commit_times.cc
          contents.cc daily_tags.cc data_files.cc definitions.cc dropped_tables.cc duties.cc
          entries.cc event_times.cc evolution.cc file_layouts.cc file_series.cc file_writers.cc
          flusher.cc gates.cc history.cc inbox.cc key_definition.cc lake_side.cc ledger.cc
          logged_schemas.cc namespace_properties.cc own_files.cc pacer.cc peers.cc pending_parts.cc
          pending_write.cc piece.cc pin.cc pinned_fields.cc plain_step.cc reparse.cc retention.cc
          rollback.cc row_locator.cc row_set.cc scan.cc side_names.cc sort_keys.cc sorter.cc
          splice.cc step.cc store.cc store_checkpoints.cc stored_records.cc stored_state.cc
          sweeper.cc table.cc tags.cc topic_start.cc transaction.cc upkeep.cc upkeep_calls.cc
          watermark.cc keyed/applier.cc keyed/bag_appender.cc keyed/bag_copies.cc keyed/cells.cc
          keyed/change_builder.cc keyed/entry.cc keyed/key_index.cc keyed/keyed_step.cc
          keyed/lookup.cc keyed/merger.cc keyed/notes.cc keyed/pending_changes.cc keyed/retry.cc
          keyed/row_cells.cc lake/admission.cc lake/append_check.cc lake/append_entry.cc
          lake/deletes.cc lake/digest.cc lake/engine_catalog.cc lake/expiry.cc lake/lake_history.cc
          lake/lake_rows.cc lake/lake_state.cc lake/lake_table.cc lake/locations.cc lake/merge.cc
          lake/orphans.cc lake/plain_append.cc lake/rebase.cc lake/replacement.cc
          lake/snapshot_files.cc lake/value_check.cc spread/gathering.cc spread/lot.cc
          spread/messages.cc spread/node_share.cc spread/runs.cc spread/share_writer.cc
          spread/spread.cc
  USES cluster base schema log iceberg catalog codec kv)
