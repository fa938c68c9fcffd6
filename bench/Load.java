import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.*;
import java.nio.file.*;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.*;

/**
 * The client of the benchmarks: one warm JVM that takes a command a line and answers with a line of
 * numbers. Its records are the lines of a file, over and over.
 *
 * <p>Usage: Load PROPERTIES FILE TOPIC...
 */
class Load {
  private final Properties settings = new Properties();
  private final List<byte[]> values;
  private final List<String> topics;
  private final KafkaProducer<byte[], byte[]> producer;
  private final AtomicReference<Exception> failure = new AtomicReference<>();
  private final Callback keepFailure = (where, error) -> {
    if (error != null) failure.set(error);
  };
  private long sent;

  public static void main(String[] arguments) throws Exception {
    try {
      var load = new Load(arguments);
      var input = new BufferedReader(new InputStreamReader(System.in));
      for (String line; (line = input.readLine()) != null; ) {
        System.out.println(load.run(line.split(" ")));
      }
    } catch (Exception error) {
      error.printStackTrace();
      System.exit(1);
    }
  }

  private Load(String[] arguments) throws IOException {
    settings.load(new StringReader(Files.readString(Path.of(arguments[0]))));
    try (var lines = Files.lines(Path.of(arguments[1]))) {
      values = lines.map(line -> line.getBytes(UTF_8)).toList();
    }
    topics = List.of(arguments).subList(2, arguments.length);
    producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
    // Met one by one, each topic would cost a pause between two requests for metadata.
    try (var lookups = Executors.newFixedThreadPool(100)) {
      for (String topic : topics) lookups.execute(() -> producer.partitionsFor(topic));
    }
  }

  private Object run(String[] words) throws Exception {
    return switch (words[0]) {
      case "fill" -> fill();
      case "flood" -> flood(Double.parseDouble(words[1]));
      case "pace" -> pace(Double.parseDouble(words[1]), Double.parseDouble(words[2]));
      case "replay" -> replay();
      default -> throw new IllegalArgumentException(words[0]);
    };
  }

  /** Sends each line once. */
  private long fill() throws Exception {
    for (int i = 0; i < values.size(); i++) send();
    finish();
    return values.size();
  }

  /** Sends as fast as the broker takes them, and answers how many that was. */
  private long flood(double seconds) throws Exception {
    long before = sent;
    for (long end = System.nanoTime() + (long) (seconds * 1e9); System.nanoTime() < end; ) send();
    finish();
    return sent - before;
  }

  /**
   * Sends at a steady rate to a consumer, and answers the median and the 99th percentile in ms. A
   * record's time runs from when it was due, so a stall counts against all that it held up.
   */
  private String pace(double seconds, double rate) throws Exception {
    var latencies = new float[(int) Math.ceil(seconds * rate)];
    try (var consumer = consumer(sent)) {
      consumer.poll(Duration.ofMillis(500));
      long start = System.nanoTime();
      var receiving = CompletableFuture.runAsync(() -> {
        for (int i = 0; i < latencies.length; ) {
          int arrived = poll(consumer).count();
          double now = (System.nanoTime() - start) / 1e9;
          for (int end = i + arrived; i < end; i++) latencies[i] = (float) (now - i / rate) * 1000;
        }
      });
      for (int i = 0; i < latencies.length; i++) {
        long due = start + (long) (i / rate * 1e9);
        while (System.nanoTime() < due) LockSupport.parkNanos(due - System.nanoTime());
        send();
      }
      finish();
      receiving.get();
    }
    Arrays.sort(latencies);
    return DoubleStream.of(0.5, 0.99)
        .mapToObj(share -> "" + latencies[(int) Math.ceil(latencies.length * share) - 1])
        .collect(Collectors.joining(" "));
  }

  /** Reads what `fill` sent, which must be the same byte for byte. */
  private long replay() {
    try (var consumer = consumer(0)) {
      for (int i = 0; i < values.size(); ) {
        for (var record : poll(consumer)) {
          if (!Arrays.equals(record.value(), values.get(i++))) {
            throw new IllegalStateException("the record at " + record.offset() + " has changed");
          }
        }
      }
    }
    return values.size();
  }

  private void send() {
    String topic = topics.get((int) (sent % topics.size()));
    byte[] value = values.get((int) (sent++ % values.size()));
    producer.send(new ProducerRecord<>(topic, 0, null, value), keepFailure);
  }

  private void finish() throws Exception {
    producer.flush();
    if (failure.get() != null) throw failure.get();
  }

  private KafkaConsumer<byte[], byte[]> consumer(long offset) {
    var bytes = new ByteArrayDeserializer();
    var consumer = new KafkaConsumer<>(settings, bytes, bytes);
    var partition = new TopicPartition(topics.getFirst(), 0);
    consumer.assign(List.of(partition));
    consumer.seek(partition, offset);
    return consumer;
  }

  private static ConsumerRecords<byte[], byte[]> poll(Consumer<byte[], byte[]> consumer) {
    var records = consumer.poll(Duration.ofMinutes(2));
    if (records.isEmpty()) throw new IllegalStateException("no record came for two minutes");
    return records;
  }
}
