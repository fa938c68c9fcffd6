import java.util.*;
import java.util.concurrent.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.*;
import org.apache.kafka.common.errors.*;

/** Consumer groups, in whichever protocol the settings choose. The group is named as the topic. */
class Groups extends Scene {
  private final List<String> received = new CopyOnWriteArrayList<>();
  private final List<String> sent = new ArrayList<>();
  private final Map<TopicPartition, Member> owners = new ConcurrentHashMap<>();
  private volatile Throwable failure;

  /** Members come and go. No partition has two owners, and each record is received once. */
  void rebalance() throws Exception {
    create(topic, 4);
    var first = new Member();
    settle(4, first);
    var second = new Member();
    settle(2, first, second);

    var description = admin.describeConsumerGroups(List.of(topic)).all().get().get(topic);
    expect("Stable", description.state().toString());
    expect(List.of(2, 2),
        description.members().stream().map(m -> m.assignment().topicPartitions().size()).toList());
    refused(() -> admin.deleteConsumerGroups(List.of(topic)).all().get(),
        GroupNotEmptyException.class);

    first.close();
    settle(4, second);
    second.close();
    var successor = new Member();
    settle(4, successor);
    successor.close();
    for (int i = 0; i < 4; i++) {
      expect(sent.size() / 4L, committed(topic).get(partition(i)).offset());
    }
  }

  /** A member that returns under its instance id gets its partitions, and no other notices. */
  void staticMember() throws Exception {
    create(topic, 4);
    var staying = new Member("group.instance.id=staying");
    settle(4, staying);
    var leaving = new Member("group.instance.id=leaving");
    settle(2, staying, leaving);
    var share = leaving.owned();
    int revocations = staying.revocations;

    leaving.close();
    var returned = new Member("group.instance.id=leaving");
    settle(2, staying, returned);
    expect(share, returned.owned());
    expect(revocations, staying.revocations);
  }

  /** Waits until each member has its share, then until they have received some new records. */
  private void settle(int share, Member... members) throws Exception {
    until("each member has " + share + " partitions",
        () -> healthy() && Arrays.stream(members).allMatch(m -> m.owned().size() == share));
    try (var producer = producer()) {
      for (int i = 0; i < 100; i++) {
        sent.add("record " + sent.size());
        producer.send(new ProducerRecord<>(topic, i % 4, null, sent.getLast()));
      }
    }
    until("all is received", () -> healthy() && received.size() >= sent.size());
    expect(sent.stream().sorted().toList(), received.stream().sorted().toList());
  }

  private boolean healthy() {
    if (failure != null) throw new AssertionError("a member failed", failure);
    return true;
  }

  private class Member implements ConsumerRebalanceListener {
    private final KafkaConsumer<String, String> consumer;
    private final Thread thread = new Thread(this::run);
    private volatile boolean closing;
    volatile int revocations;

    Member(String... settings) {
      var all = new ArrayList<>(List.of(settings));
      all.add("group.id=" + topic);
      consumer = consumer(all.toArray(String[]::new));
      thread.setUncaughtExceptionHandler((t, thrown) -> failure = thrown);
      thread.start();
    }

    Set<TopicPartition> owned() {
      var owned = new HashSet<TopicPartition>();
      owners.forEach((partition, owner) -> {
        if (owner == this) owned.add(partition);
      });
      return owned;
    }

    void close() throws InterruptedException {
      closing = true;
      thread.join();
      healthy();
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
      for (var partition : partitions) expect(null, owners.put(partition, this));
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
      partitions.forEach(owners::remove);
      revocations += partitions.size();
    }

    private void run() {
      try (consumer) {
        consumer.subscribe(List.of(topic), this);
        while (!closing) {
          var records = consumer.poll(POLL);
          if (!records.isEmpty()) consumer.commitSync();
          records.forEach(record -> received.add(record.value()));
        }
      }
    }
  }
}
