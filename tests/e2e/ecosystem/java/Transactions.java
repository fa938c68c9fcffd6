import java.util.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.*;
import org.apache.kafka.common.errors.*;

/** Transactions. The transactional id and the group are named as the topic. */
class Transactions extends Scene {
  void commitAndAbort() throws Exception {
    var both = List.of(create(topic, 1).getFirst(), create(topic + "_other", 1).getFirst());
    try (var producer = transactional()) {
      for (String value : List.of("a", "b", "c")) {
        producer.beginTransaction();
        for (var partition : both) send(producer, partition.topic(), value);
        if (value.equals("b")) {
          expect(List.of("a"), values(read(both.getFirst(), "read_committed")));
          expect(List.of("a", "b"), values(read(both.getFirst(), "read_uncommitted")));
          producer.abortTransaction();
        } else {
          producer.commitTransaction();
        }
      }
    }
    for (var partition : both) awaitCommitted(partition, "a", "c");
  }

  void fencing() throws Exception {
    create(topic, 1);
    var zombie = transactional();
    zombie.beginTransaction();
    send(zombie, topic, "zombie");
    try (var successor = transactional()) {
      refused(zombie::commitTransaction,
          ProducerFencedException.class, InvalidProducerEpochException.class);
      successor.beginTransaction();
      send(successor, topic, "successor");
      successor.commitTransaction();
    }
    awaitCommitted(partition(0), "successor");
  }

  void timeout() throws Exception {
    create(topic, 1);
    var slow = transactional("transaction.timeout.ms=2000");
    slow.beginTransaction();
    send(slow, topic, "late");
    try (var plain = producer()) {
      send(plain, topic, "plain");
    }
    awaitCommitted(partition(0), "plain");
    refused(slow::commitTransaction, ProducerFencedException.class,
        InvalidProducerEpochException.class, InvalidTxnStateException.class);
  }

  /** Copies a topic ten records at a time, and aborts every other try. */
  void offsets() throws Exception {
    create(topic, 1);
    var output = create(topic + "_output", 1).getFirst();
    var input = new ArrayList<String>();
    try (var plain = producer()) {
      while (input.size() < 40) {
        input.add("record " + input.size());
        plain.send(new ProducerRecord<>(topic, input.getLast()));
      }
    }
    try (var producer = transactional();
        var consumer = consumer("group.id=" + topic, "max.poll.records=10")) {
      consumer.subscribe(List.of(topic));
      long done = 0;
      for (int attempt = 0; done < input.size(); attempt++) {
        var records = new ArrayList<ConsumerRecord<String, String>>();
        until("some input", () -> records.addAll(consumer.poll(POLL).records(partition(0))));
        producer.beginTransaction();
        for (var record : records) send(producer, output.topic(), record.value());
        producer.sendOffsetsToTransaction(
            Map.of(partition(0), new OffsetAndMetadata(done + records.size())),
            consumer.groupMetadata());
        if (attempt % 2 == 0) {
          producer.commitTransaction();
          done += records.size();
        } else {
          producer.abortTransaction();
          consumer.seek(partition(0), done);
        }
        expect(done, consumer.committed(Set.of(partition(0))).get(partition(0)).offset());
      }
    }
    awaitCommitted(output, input.toArray(String[]::new));
  }

  private KafkaProducer<String, String> transactional(String... settings) {
    var all = new ArrayList<>(List.of(settings));
    all.add("transactional.id=" + topic);
    var producer = producer(all.toArray(String[]::new));
    producer.initTransactions();
    return producer;
  }

  private static void send(Producer<String, String> producer, String topic, String value)
      throws Exception {
    producer.send(new ProducerRecord<>(topic, value)).get();
  }

  /** Apache Kafka answers a commit before it writes the markers. */
  private void awaitCommitted(TopicPartition partition, String... wanted) throws Exception {
    until("the markers", () -> read(partition, "read_committed").size() >= wanted.length);
    expect(List.of(wanted), values(read(partition, "read_committed")));
  }
}
