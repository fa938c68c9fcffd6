weir_test(schema SOURCES schema_test.cc LINKS weir_schema)
