weir_test(http SOURCES door_test.cc host_check_test.cc LINKS weir_http)
