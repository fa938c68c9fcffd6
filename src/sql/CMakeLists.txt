weir_part(sql
  SOURCES all_statements.cc alter_statements.cc arrangement_options.cc client_commands.cc
          client_session.cc command.cc copy.cc copy_format.cc copy_statement.cc durations.cc
          engine.cc errors.cc extension.cc extension_host.cc grant_targets.cc key_columns.cc
          key_values.cc life_cycle.cc life_cycle_options.cc line_splitter.cc load.cc load_losses.cc
          load_rows.cc lookup.cc lookup_query.cc maintenance.cc names.cc report.cc results.cc
          retry.cc rights.cc running.cc security_extension.cc settings.cc subscribe.cc
          subscribe_statement.cc subscribe_stretch.cc table_extension.cc table_options.cc
          table_statements.cc tail.cc token_stream.cc tokenizer.cc transaction_block.cc
          upkeep_extension.cc upkeep_reports.cc user_changes.cc user_statements.cc duck/allowed.cc
          duck/alter.cc duck/alter_extension.cc duck/arrow_bridge.cc duck/arrow_decoding.cc
          duck/arrow_vectors.cc duck/batch_piece.cc duck/catalog.cc duck/client.cc
          duck/column_cache.cc duck/column_list.cc duck/database.cc duck/ddl.cc
          duck/decoded_column.cc duck/decoded_piece.cc duck/entries.cc duck/failures.cc
          duck/file_scan.cc duck/footers.cc duck/internal_connection.cc duck/key_probe.cc
          duck/lent_files.cc duck/limits.cc duck/macros.cc duck/matched_rows.cc duck/merger.cc
          duck/on_conflict.cc duck/parquet_piece.cc duck/parsed_query.cc duck/past.cc
          duck/pruning.cc duck/reading.cc duck/row_writer.cc duck/scan.cc duck/sieve.cc
          duck/statistics.cc duck/subscribe_query.cc duck/subscribe_shape.cc
          duck/subscribe_updates.cc duck/tag_reads.cc duck/text_loader.cc duck/types.cc
          duck/writes.cc pg/comments.cc pg/dialect.cc pg/empty_relations.cc pg/functions.cc
          pg/install.cc pg/inventory.cc pg/object_functions.cc pg/object_relations.cc
          pg/relations.cc pg/roles.cc pg/server_relations.cc pg/session_functions.cc pg/types.cc
          pg/wording.cc
  USES base schema codec iceberg cluster table queue optimizer access
  LINKS arrow duckdb duckdb_headers)
