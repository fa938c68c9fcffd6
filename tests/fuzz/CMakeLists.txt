add_library(weir_fuzz_targets STATIC
  credentials.cc envelopes.cc files.cc logins.cc pulsar.cc records.cc target.cc texts.cc wire.cc)
target_link_libraries(weir_fuzz_targets PUBLIC weir_test_support weir_cli arrow crc32c z)
target_compile_options(weir_fuzz_targets PRIVATE -O0)
target_precompile_headers(weir_fuzz_targets REUSE_FROM test_pch)
weir_batch(weir_fuzz_targets)

weir_test(fuzz_seeds SOURCES seeds_test.cc LINKS weir_fuzz_targets)

# Without libFuzzer it is compiled all the same, so that it is checked.
add_library(weir_fuzz_main OBJECT main.cc)
target_link_libraries(weir_fuzz_main PUBLIC weir_fuzz_targets)
if(WEIR_FUZZ)
  add_executable(weir_fuzz)
  target_link_libraries(weir_fuzz PRIVATE weir_fuzz_main -fsanitize=fuzzer)
endif()
