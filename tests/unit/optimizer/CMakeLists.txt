weir_test(optimizer SOURCES optimizer_test.cc policy_test.cc
          budget_test.cc LINKS weir_optimizer)
