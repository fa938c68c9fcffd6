weir_part(optimizer
  SOURCES advice.cc budget.cc chore.cc jobs.cc lane.cc on_demand.cc optimizer.cc policy.cc survey.cc
          lake_upkeep.cc
  USES base schema iceberg table
  LINKS fmt)
