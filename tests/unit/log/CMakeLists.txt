weir_test(log SOURCES local_log_test.cc LINKS weir_log)
