weir_test(catalog SOURCES sqlite_catalog_test.cc
          postgres_url_test.cc LINKS weir_catalog)
