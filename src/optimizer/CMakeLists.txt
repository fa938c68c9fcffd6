weir_part(optimizer
  SOURCES advice.cc budget.cc chore.cc jobs.cc lake_upkeep.cc lane.cc on_demand.cc optimizer.cc
          policy.cc survey.cc
  USES base schema iceberg table
  LINKS fmt)
