weir_part(iceberg
  SOURCES avro.cc avro_partition.cc bounds.cc column_profile.cc data_file.cc manifest.cc
          manifest_schemas.cc metadata.cc parquet_file.cc parquet_io.cc parquet_reader.cc
          parquet_schema.cc parquet_writer.cc partitioning.cc position_deletes.cc row_group.cc
          single_value.cc snapshot_writer.cc table.cc transform.cc
          json_members.cc
          schema_index.cc
          table_metadata.cc
          table_change.cc
          table_updates.cc
          avro_container.cc
          bloom_filters.cc
          checksums.cc
          whole_parquet.cc
          relocation.cc
          foreign/avro_schema.cc
          foreign/deletion_vector.cc
          foreign/manifest_reader.cc
          foreign/manifest_writer.cc
          foreign/parquet.cc
          foreign/schema.cc
  USES base schema
  LINKS parquet arrow fmt z crc32c)
