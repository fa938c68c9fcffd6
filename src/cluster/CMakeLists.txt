weir_part(cluster
  SOURCES calls.cc cluster.cc courier.cc join.cc leases.cc lock_table.cc locks.cc log_objects.cc
          lookout.cc node.cc object_cache.cc outbox.cc page.cc replica.cc roster.cc
          shared_cluster.cc shared_cut.cc shared_log.cc solo.cc postgres/charter.cc
          postgres/heartbeat.cc postgres/link.cc postgres/postgres_journal.cc
          postgres/shared_catalog.cc
  USES base log catalog
  LINKS crc32c fmt)
