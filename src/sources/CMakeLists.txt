weir_part(sources
  SOURCES fleet.cc leased_source.cc mirror_tables.cc runner.cc sources.cc statements.cc
          stored_definition.cc kafka/appender.cc kafka/client.cc kafka/group_mirror.cc
          kafka/handle.cc kafka/mirror.cc kafka/options.cc kafka/session.cc kafka/source.cc
          kafka/tables.cc postgres/address.cc postgres/change_builder.cc postgres/connection.cc
          postgres/copy.cc postgres/drift.cc postgres/lsn.cc postgres/messages.cc postgres/mirror.cc
          postgres/mirrored_tables.cc postgres/options.cc postgres/shape.cc postgres/slot.cc
          postgres/source.cc postgres/stream.cc postgres/time_values.cc postgres/upstream.cc
          postgres/values.cc postgres/writer.cc pulsar/channel.cc pulsar/client.cc
          pulsar/directory.cc pulsar/mirror.cc pulsar/options.cc pulsar/source.cc
  USES base schema codec cluster table sql queue registry access
  LINKS arrow pq rdkafka re2 pulsar curl protobuf)
