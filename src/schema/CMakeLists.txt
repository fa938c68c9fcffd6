weir_part(schema
  SOURCES arrow_types.cc schema.cc schema_json.cc type_map.cc
          promotion.cc
          schema_change.cc
  USES base)
