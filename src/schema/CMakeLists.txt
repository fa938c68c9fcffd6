weir_part(schema
  SOURCES arrow_types.cc schema.cc schema_json.cc type_map.cc
  USES base)
