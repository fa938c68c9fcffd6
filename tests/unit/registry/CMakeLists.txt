weir_test(registry SOURCES compatibility_test.cc LINKS weir_registry)
