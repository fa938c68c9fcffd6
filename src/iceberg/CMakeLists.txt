weir_part(iceberg
  SOURCES avro.cc bounds.cc column_profile.cc data_file.cc manifest.cc metadata.cc parquet_file.cc
          parquet_io.cc parquet_reader.cc parquet_schema.cc parquet_writer.cc position_deletes.cc
          row_group.cc snapshot_writer.cc table.cc
  USES base schema
  LINKS parquet arrow fmt)
