weir_part(base
  SOURCES bytes.cc error.cc executor.cc file_system.cc log_fields.cc logging.cc memory_budget.cc
          metrics.cc posix_file_system.cc priority.cc release.cc text.cc trouble.cc trusted_roots.cc
          uuid.cc
  LINKS spdlog fmt arrow prometheus-cpp-core)
set_source_files_properties(release.cc PROPERTIES
                            COMPILE_DEFINITIONS WEIR_RELEASE_NAME="${PROJECT_VERSION}")
