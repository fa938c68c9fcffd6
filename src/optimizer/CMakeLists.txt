weir_part(optimizer
  SOURCES chore.cc optimizer.cc policy.cc
  USES base iceberg table
  LINKS fmt)
