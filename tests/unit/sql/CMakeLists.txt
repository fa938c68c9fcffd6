weir_test(sql
  SOURCES extension_test.cc history_test.cc lookup_test.cc privileges_test.cc running_test.cc
          scan_test.cc scripts_test.cc session_test.cc subscribe_test.cc test_engine.cc text_test.cc
  LINKS weir_sql weir_catalog arrow)
