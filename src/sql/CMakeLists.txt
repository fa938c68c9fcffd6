set(plain_sources
    client_session.cc command.cc engine.cc errors.cc line_splitter.cc load.cc maintenance.cc
    names.cc report.cc results.cc settings.cc table_options.cc table_statements.cc tail.cc
    token_stream.cc tokenizer.cc transaction_block.cc)

weir_part(sql
  SOURCES ${plain_sources}
          duck/allowed.cc duck/arrow_vectors.cc duck/batch_piece.cc duck/catalog.cc duck/client.cc
          duck/database.cc duck/ddl.cc duck/entries.cc duck/failures.cc duck/lent_files.cc
          duck/limits.cc duck/parquet_piece.cc duck/parsed_query.cc duck/pruning.cc duck/scan.cc
          duck/types.cc duck/writes.cc
  USES base schema codec iceberg table queue optimizer
  LINKS arrow duckdb duckdb_headers
  PRECOMPILE duck/library.h)

# Only duck/ may see DuckDB.
set_source_files_properties(${plain_sources} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
