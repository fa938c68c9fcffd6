weir_test(queue
  SOURCES dispatcher_test.cc groups_test.cc queue_test.cc subscriptions_test.cc transactions_test.cc
  LINKS weir_queue crc32c)
