weir_test(cli SOURCES files_test.cc input_test.cc printers_test.cc script_test.cc LINKS weir_cli)
