weir_test(catalog SOURCES postgres_url_test.cc sqlite_catalog_test.cc LINKS weir_catalog)
