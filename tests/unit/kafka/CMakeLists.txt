weir_test(kafka SOURCES door_test.cc LINKS weir_kafka)
