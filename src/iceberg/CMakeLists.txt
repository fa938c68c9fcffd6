weir_part(iceberg
  SOURCES avro.cc avro_container.cc avro_partition.cc bloom_filters.cc bounds.cc checksums.cc
          chunk_memo.cc column_chunk.cc data_file.cc json_members.cc leaf_values.cc manifest.cc
          manifest_schemas.cc metadata.cc parquet_file.cc parquet_io.cc parquet_reader.cc
          parquet_schema.cc parquet_writer.cc partitioning.cc position_deletes.cc relocation.cc
          row_group.cc run_lengths.cc schema_index.cc single_value.cc snapshot_writer.cc table.cc
          table_change.cc table_metadata.cc table_updates.cc transform.cc whole_parquet.cc
          foreign/avro_schema.cc foreign/deletion_vector.cc foreign/manifest_reader.cc
          foreign/manifest_writer.cc foreign/parquet.cc foreign/schema.cc
  USES base schema
  LINKS parquet arrow fmt z crc32c)
