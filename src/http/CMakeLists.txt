weir_part(http
  SOURCES cross_site.cc door.cc host_check.cc load_flushes.cc message.cc registry_api.cc
          rest_call.cc rest_catalog.cc rest_namespaces.cc rest_tables.cc router.cc server.cc
  USES base net iceberg table registry
  LINKS fmt)
