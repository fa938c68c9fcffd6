weir_part(kv
  SOURCES database.cc layered_map.cc rocks_options.cc spaces.cc storage.cc value_cache.cc verify.cc
          write_buffer.cc
  USES base
  LINKS rocksdb)
