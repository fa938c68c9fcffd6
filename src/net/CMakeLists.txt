weir_part(net
  SOURCES address.cc connection_server.cc listener.cc socket.cc
  USES base)
