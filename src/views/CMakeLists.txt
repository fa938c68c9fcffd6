add_subdirectory(engine)

weir_part(views
  SOURCES build.cc calls.cc definition.cc dependence.cc differences.cc graph.cc plan_shape.cc
          refresh_log.cc reports.cc runner.cc scheduler.cc scheduler_tasks.cc service.cc shortcut.cc
          statements.cc task.cc timing.cc view.cc watcher.cc
  USES base schema codec iceberg kv table sql
  LINKS weir_views_engine arrow duckdb duckdb_headers)
