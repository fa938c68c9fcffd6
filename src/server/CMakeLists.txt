weir_part(server
  SOURCES allocators.cc data_directory.cc endpoints.cc listeners.cc machine.cc memory_plan.cc
          server.cc system_views.cc
  USES base net schema catalog table queue optimizer sql kafka postgres http)
