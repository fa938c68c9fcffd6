weir_part(schema
  SOURCES arrow_types.cc promotion.cc schema.cc schema_change.cc schema_json.cc type_map.cc
  USES base)
