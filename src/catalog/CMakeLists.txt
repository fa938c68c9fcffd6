weir_part(catalog
  SOURCES sqlite.cc sqlite_catalog.cc
  USES base
  LINKS sqlite3 fmt)
