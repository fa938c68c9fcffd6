weir_test(cli SOURCES input_test.cc printers_test.cc script_test.cc
          files_test.cc LINKS weir_cli)
