weir_test(iceberg
  SOURCES bounds_test.cc chunk_memo_test.cc foreign_test.cc parquet_test.cc partitioning_test.cc
          table_change_test.cc table_test.cc
  LINKS weir_iceberg parquet arrow z)
