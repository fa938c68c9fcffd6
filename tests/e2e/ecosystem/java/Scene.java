import java.time.Duration;
import java.util.*;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.*;
import org.apache.kafka.common.serialization.*;

/**
 * What the scenarios share: clients with their default settings, and checks.
 *
 * <p>Usage: Scene CLASS METHOD BROKER TOPIC [SETTING=VALUE]... The settings go to every client.
 */
abstract class Scene {
  static final Duration POLL = Duration.ofMillis(50);

  final Map<String, Object> common = new HashMap<>();
  String topic;
  Admin admin;

  interface Action {
    void run() throws Exception;
  }

  public static void main(String[] arguments) {
    try {
      var scene = (Scene) Class.forName(arguments[0]).getDeclaredConstructor().newInstance();
      scene.common.put("bootstrap.servers", arguments[2]);
      scene.topic = arguments[3];
      scene.admin = Admin.create(scene.common);
      scene.common.putAll(pairs(Arrays.copyOfRange(arguments, 4, arguments.length)));
      scene.getClass().getDeclaredMethod(arguments[1]).invoke(scene);
      System.exit(0);
    } catch (Throwable failure) {
      Objects.requireNonNullElse(failure.getCause(), failure).printStackTrace();
      System.exit(1);
    }
  }

  KafkaProducer<String, String> producer(String... settings) {
    return new KafkaProducer<>(with(settings), new StringSerializer(), new StringSerializer());
  }

  KafkaConsumer<String, String> consumer(String... settings) {
    var all = with(settings);
    all.putIfAbsent("auto.offset.reset", "earliest");
    all.put("enable.auto.commit", "false");
    return new KafkaConsumer<>(all, new StringDeserializer(), new StringDeserializer());
  }

  TopicPartition partition(int number) {
    return new TopicPartition(topic, number);
  }

  List<TopicPartition> create(String name, int count, String... settings) throws Exception {
    var wanted = new NewTopic(name, count, (short) 1).configs(pairs(settings));
    admin.createTopics(List.of(wanted)).all().get();
    until("the topic is listed", () -> admin.listTopics().names().get().contains(name));
    return IntStream.range(0, count).mapToObj(i -> new TopicPartition(name, i)).toList();
  }

  /** From the beginning to the end that this isolation level sees now. */
  List<ConsumerRecord<String, String>> read(TopicPartition partition, String isolation)
      throws Exception {
    var records = new ArrayList<ConsumerRecord<String, String>>();
    try (var consumer = consumer("isolation.level=" + isolation)) {
      consumer.assign(List.of(partition));
      long end = consumer.endOffsets(List.of(partition)).get(partition);
      until("the end of " + partition, () -> {
        consumer.poll(POLL).forEach(records::add);
        return consumer.position(partition) >= end;
      });
    }
    return records;
  }

  Map<TopicPartition, OffsetAndMetadata> committed(String group) throws Exception {
    return admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get();
  }

  static List<String> values(List<ConsumerRecord<String, String>> records) {
    return records.stream().map(ConsumerRecord::value).toList();
  }

  static void expect(Object wanted, Object found) {
    if (!Objects.equals(wanted, found)) {
      throw new AssertionError("wanted " + wanted + ", but found " + found);
    }
  }

  /** The action must fail with one of these, or with something that one of them caused. */
  static void refused(Action action, Class<?>... kinds) throws Exception {
    try {
      action.run();
    } catch (ExecutionException | KafkaException failure) {
      for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
        if (List.of(kinds).contains(cause.getClass())) return;
      }
      throw failure;
    }
    throw new AssertionError("wanted " + List.of(kinds) + ", but it succeeded");
  }

  static void until(String what, Callable<Boolean> condition) throws Exception {
    long deadline = System.nanoTime() + Duration.ofSeconds(60).toNanos();
    while (!condition.call()) {
      if (System.nanoTime() > deadline) throw new AssertionError("waited a minute for: " + what);
      Thread.sleep(5);
    }
  }

  private Map<String, Object> with(String... settings) {
    var all = new HashMap<>(common);
    all.putAll(pairs(settings));
    return all;
  }

  private static Map<String, String> pairs(String... settings) {
    var pairs = new HashMap<String, String>();
    for (String setting : settings) pairs.put(setting.split("=")[0], setting.split("=", 2)[1]);
    return pairs;
  }
}
