weir_test(base
  SOURCES base_test.cc shared_cache_test.cc shared_map_test.cc)
