weir_part(codec
  SOURCES compression.cc record_batch.cc utf8.cc
  USES base schema
  LINKS crc32c lz4 simdjson snappy z zstd)
