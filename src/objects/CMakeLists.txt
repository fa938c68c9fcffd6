weir_part(objects
  SOURCES backoff.cc block_cache.cc object_file_system.cc object_reader.cc object_writer.cc
          s3_client.cc s3_store.cc
  USES base
  LINKS aws-cpp-sdk-s3 aws-cpp-sdk-core aws-crt-cpp aws-c-common fmt)
