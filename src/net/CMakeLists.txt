weir_part(net
  SOURCES address.cc connection_server.cc inbox.cc listener.cc loop.cc loop_server.cc loop_socket.cc
          socket.cc tls.cc tls_session.cc
  USES base
  LINKS ssl crypto)
