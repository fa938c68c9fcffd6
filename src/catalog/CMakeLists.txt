weir_part(catalog
  SOURCES postgres_catalog.cc postgres_connection.cc postgres_url.cc sql_catalog.cc sqlite.cc
          sqlite_catalog.cc
  USES base
  LINKS pq sqlite3 fmt)
