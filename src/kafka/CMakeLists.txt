weir_part(kafka
  SOURCES api.cc call.cc cluster.cc connection.cc door.cc fetch.cc group_admin.cc list_offsets.cc
          liveness.cc login.cc members.cc membership.cc metadata.cc offsets.cc owners.cc produce.cc
          roster.cc settings.cc topic_admin.cc topics.cc transaction_admin.cc transactions.cc
          wire.cc
  USES queue table cluster codec net base registry access)
