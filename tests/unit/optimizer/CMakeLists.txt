weir_test(optimizer
  SOURCES budget_test.cc optimizer_test.cc policy_test.cc shared_test.cc
  LINKS weir_optimizer weir_test_cluster)
