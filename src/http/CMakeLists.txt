weir_part(http
  SOURCES door.cc host_check.cc message.cc rest_catalog.cc router.cc server.cc
          cross_site.cc
          rest_call.cc
          rest_namespaces.cc
          load_flushes.cc
          registry_api.cc
          rest_tables.cc
  USES base net iceberg table registry
  LINKS fmt)
