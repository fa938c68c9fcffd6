weir_part(queue
  SOURCES admission.cc assignors.cc backfill.cc classic_group.cc cleaner.cc consumer_group.cc
          cursor.cc error_code.cc groups.cc lag.cc message.cc offsets.cc partitions.cc pulsar_ids.cc
          pulsar_names.cc queue.cc replay.cc row_index.cc row_records.cc shards.cc state_keys.cc
          topic_admin.cc topic_config.cc transaction_state.cc transactions.cc
          subscriptions/consumer.cc subscriptions/cursor_change.cc subscriptions/delays.cc
          subscriptions/dispatch.cc subscriptions/dispatcher.cc subscriptions/entries.cc
          subscriptions/home.cc subscriptions/members.cc subscriptions/message_transaction.cc
          subscriptions/message_transactions.cc subscriptions/offset_set.cc
          subscriptions/remote_stats.cc subscriptions/stored_cursor.cc subscriptions/subscription.cc
          subscriptions/subscriptions.cc subscriptions/types.cc subscriptions/unacked.cc
  USES table cluster iceberg codec schema base
  LINKS arrow re2)
