import java.util.*;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.header.internals.RecordHeaders;

/** Producing and consuming. */
class Records extends Scene {
  static final List<String> CODECS = List.of("none", "gzip", "snappy", "lz4", "zstd");
  static final int EACH = 1000;
  static final long START_MS = System.currentTimeMillis();

  /** Into a topic that nobody created. */
  void roundTrip() throws Exception {
    var sent = new ArrayList<ProducerRecord<String, String>>();
    var acknowledged = new ArrayList<Future<RecordMetadata>>();
    for (String codec : CODECS) {
      try (var producer = producer("compression.type=" + codec, "enable.idempotence=true")) {
        for (int i = 0; i < EACH; i++) {
          sent.add(record(sent.size(), codec));
          acknowledged.add(producer.send(sent.getLast()));
        }
      }
    }
    for (int i = 0; i < sent.size(); i++) expect((long) i, acknowledged.get(i).get().offset());
    readBack();
  }

  void readBack() throws Exception {
    var received = read(partition(0), "read_uncommitted");
    expect(CODECS.size() * EACH, received.size());
    long start = received.getFirst().timestamp();
    for (int i = 0; i < received.size(); i++) {
      var wanted = record(i, CODECS.get(i / EACH));
      var found = received.get(i);
      expect((long) i, found.offset());
      expect(wanted.key(), found.key());
      expect(wanted.value(), found.value());
      expect(wanted.headers(), found.headers());
      expect(start + 10L * i, found.timestamp());
    }
    try (var consumer = consumer()) {
      expect(124L, consumer.offsetsForTimes(Map.of(partition(0), start + 1235))
          .get(partition(0)).offset());
      expect(null, consumer.offsetsForTimes(Map.of(partition(0), start + 10L * received.size()))
          .get(partition(0)));
    }
  }

  private ProducerRecord<String, String> record(int number, String codec) {
    var headers = new RecordHeaders();
    if (number % 3 == 0) headers.add("h", new byte[] {0, -1}).add("h", null).add("", new byte[0]);
    String key = number % 5 == 0 ? null : number % 5 == 1 ? "" : "key-" + number;
    String value = number % 100 == 99
        ? null
        : "{\"n\":%d,\"codec\":\"%s\",\"text\":\"caf\\u00e9 ☕\"}".formatted(number, codec);
    return new ProducerRecord<>(topic, null, START_MS + 10L * number, key, value, headers);
  }
}
