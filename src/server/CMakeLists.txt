weir_part(server
  SOURCES admin.cc admin_door.cc allocators.cc binding.cc data_directory.cc doors.cc endpoints.cc
          exposure.cc flow_reports.cc handover.cc held_files.cc listeners.cc machine.cc
          membership.cc memory_plan.cc monitoring.cc node_reports.cc open_store.cc
          query_allowance.cc report_metrics.cc server.cc services.cc stop_deadline.cc storage.cc
          storage_options.cc system_views.cc throughput.cc backup/backup.cc backup/format.cc
          backup/log_copy.cc backup/receiver.cc backup/restore.cc check/check.cc check/files.cc
          check/findings.cc check/log.cc check/tables.cc
  USES base net objects schema log iceberg catalog kv cluster table queue optimizer registry sql
       views kafka postgres http sources access pulsar flight)
