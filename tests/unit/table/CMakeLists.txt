weir_test(table
  SOURCES simulation_test.cc store_test.cc table_reading.cc transaction_test.cc
  LINKS weir_table)
