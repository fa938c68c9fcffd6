weir_test(table
  SOURCES adoption_test.cc bag_test.cc cells_test.cc history_test.cc keyed_test.cc lake_engine.cc
          lake_test.cc life_cycle_test.cc many_nodes_test.cc row_locator_test.cc
          shared_commits_test.cc simulation_test.cc sorter_test.cc spread_test.cc store_test.cc
          table_reading.cc transaction_test.cc upkeep_test.cc
  LINKS weir_table weir_test_cluster)
