weir_test(catalog SOURCES sqlite_catalog_test.cc LINKS weir_catalog)
