# The driver is part of the binary, so that it is always of the same release.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS driver.py)
file(READ driver.py driver_text)
file(CONFIGURE OUTPUT driver_text.cc @ONLY CONTENT [[
#include "views/spark/submission.h"

std::string_view weir::views::spark::DriverText() { return R"python(@driver_text@)python"; }
]])

add_library(weir_views_spark STATIC
  expressions.cc footprint.cc functions.cc groups.cc joins.cc output.cc process.cc query.cc
  service.cc submission.cc values.cc ${CMAKE_CURRENT_BINARY_DIR}/driver_text.cc)
target_link_libraries(weir_views_spark
  PUBLIC weir_views_engine
  PRIVATE weir_access weir_iceberg arrow duckdb duckdb_headers)
target_precompile_headers(weir_views_spark REUSE_FROM common_pch)
weir_batch(weir_views_spark)
