weir_test(postgres
  SOURCES command_test.cc copy_test.cc datetimes_test.cc door_test.cc numbers_test.cc
          parameters_test.cc
  LINKS weir_postgres)
