weir_part(kv
  SOURCES database.cc layered_map.cc rocks_options.cc spaces.cc storage.cc write_buffer.cc
          verify.cc
  USES base
  LINKS rocksdb)
