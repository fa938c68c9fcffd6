# Defines `duckdb_headers`. conda-forge's libduckdb ships without headers, so they come from the
# npm package that DuckDB publishes for the same release. Weir uses DuckDB's internal classes,
# whose layout changes between releases: headers and library must match exactly.

set(duckdb_version 1.4.3)
set(duckdb_package_sha256 502bcc065fabfd50fece0549300d2710063ea540e74a2c57e6c7d36342227186)

file(GLOB duckdb_installed ${WEIR_ENVIRONMENT}/conda-meta/libduckdb-${duckdb_version}-*.json)
if(NOT duckdb_installed)
  message(FATAL_ERROR "cmake/DuckDb.cmake takes the headers of DuckDB ${duckdb_version}, but "
                      "environment.yml installs another libduckdb. Make the two versions equal.")
endif()

set(duckdb_root ${WEIR_ENVIRONMENT}/share/duckdb-${duckdb_version})
if(NOT EXISTS ${duckdb_root}/.ready)
  message(STATUS "Fetching the headers of DuckDB ${duckdb_version}")
  file(MAKE_DIRECTORY ${duckdb_root})
  execute_process(
    COMMAND npm pack duckdb@${duckdb_version} --silent --no-update-notifier
    WORKING_DIRECTORY ${duckdb_root} OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
  set(package ${duckdb_root}/duckdb-${duckdb_version}.tgz)
  file(SHA256 ${package} actual_sha256)
  if(NOT actual_sha256 STREQUAL duckdb_package_sha256)
    message(FATAL_ERROR "${package} has SHA-256 ${actual_sha256}, not ${duckdb_package_sha256}.")
  endif()
  file(ARCHIVE_EXTRACT INPUT ${package} DESTINATION ${duckdb_root}
       PATTERNS package/src/duckdb/src/include)
  file(REMOVE ${package})
  file(TOUCH ${duckdb_root}/.ready)
endif()

add_library(duckdb_headers INTERFACE)
target_include_directories(duckdb_headers SYSTEM INTERFACE
                           ${duckdb_root}/package/src/duckdb/src/include)
