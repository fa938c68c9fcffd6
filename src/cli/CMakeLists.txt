weir_part(cli
  SOURCES click_events.cc client.cc config_file.cc connection.cc csv_printer.cc datagen.cc
          decompressor.cc display.cc fresh_start.cc input.cc interrupt.cc json_printer.cc
          kafka_producer.cc line_editor.cc load.cc load_flags.cc output.cc progress.cc script.cc
          serve.cc serve_settings.cc service_manager.cc settings.cc sql.cc table_columns.cc
          table_name.cc table_printer.cc tail.cc upkeep.cc files/arrow_file.cc files/arrow_values.cc
          files/avro_input.cc files/cell_printer.cc files/cell_text.cc files/column_need.cc
          files/column_survey.cc files/csv_file.cc files/csv_header.cc files/csv_layout.cc
          files/csv_rows.cc files/file_format.cc files/file_names.cc files/json_file.cc
          files/json_survey.cc files/json_values.cc files/number_range.cc files/parquet_input.cc
          files/record_file.cc files/utf8_text.cc
  USES base net schema sql server codec iceberg catalog cluster objects sources
  LINKS edit pq rdkafka z zstd arrow parquet iconv simdjson)

add_executable(weir main.cc)
target_link_libraries(weir PRIVATE weir_cli)

# These only read options, once, and their header-only parsers take twice as long to optimize.
set_source_files_properties(main.cc config_file.cc PROPERTIES COMPILE_OPTIONS -O0
                                                              SKIP_PRECOMPILE_HEADERS ON)

# An installed Weir brings every library that it takes from the build environment, and finds them
# relative to itself. They find each other in the same way.
string(REGEX REPLACE "[][+.*?^$()|]" "\\\\\\0" environment_pattern "${WEIR_ENVIRONMENT}")
install(CODE "if(POLICY CMP0207)\n  cmake_policy(SET CMP0207 NEW)\nendif()")
install(TARGETS weir RUNTIME_DEPENDENCY_SET libraries RUNTIME DESTINATION bin)
# CMake keeps the compiler's own entry, by which a library that went missing would still be found.
install(CODE [[file(RPATH_SET FILE "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/bin/weir"
                    NEW_RPATH "$ORIGIN/../lib/weir")]])
install(RUNTIME_DEPENDENCY_SET libraries
  DIRECTORIES ${WEIR_ENVIRONMENT}/lib
  POST_INCLUDE_REGEXES "^${environment_pattern}/"
  POST_EXCLUDE_REGEXES ".*"
  LIBRARY DESTINATION lib/weir)
install(CODE "set(WEIR_ENVIRONMENT \"${WEIR_ENVIRONMENT}\")")
install(SCRIPT ${PROJECT_SOURCE_DIR}/cmake/InstallLicenses.cmake)
