weir_test(http SOURCES door_test.cc LINKS weir_http)
