weir_test(net
  SOURCES address_test.cc connection_server_test.cc listener_test.cc socket_test.cc
  LINKS weir_net)
