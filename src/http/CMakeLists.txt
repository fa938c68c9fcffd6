weir_part(http
  SOURCES door.cc host_check.cc message.cc rest_catalog.cc router.cc server.cc
  USES base net iceberg table
  LINKS fmt)
