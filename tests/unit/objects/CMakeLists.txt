weir_test(objects SOURCES object_file_system_test.cc LINKS weir_objects)
