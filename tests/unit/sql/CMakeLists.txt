weir_test(sql
  SOURCES scripts_test.cc session_test.cc test_engine.cc text_test.cc
  LINKS weir_sql weir_catalog arrow)
