weir_test(server
  SOURCES data_directory_test.cc listeners_test.cc machine_test.cc trim_rule_test.cc
  LINKS weir_server)
