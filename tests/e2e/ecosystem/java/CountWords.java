import java.time.Duration;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.kstream.*;

/**
 * Counts the values of "words" into "counts", through a repartition topic and a RocksDB store. Every
 * update is sent, and slowly enough that a kill finds it in the middle of a transaction.
 *
 * <p>Usage: CountWords BROKER STATE_DIRECTORY
 */
class CountWords {
  public static void main(String[] arguments) {
    var text = Serdes.String();
    var builder = new StreamsBuilder();
    builder.stream("words", Consumed.with(text, text))
        .groupBy((key, word) -> word, Grouped.with(text, text))
        .count(Materialized.as("totals"))
        .toStream()
        .peek((word, count) -> LockSupport.parkNanos(Duration.ofMillis(1).toNanos()))
        .mapValues(count -> count.toString())
        .to("counts", Produced.with(text, text));

    var settings = new StreamsConfig(Map.of(
        "application.id", "count-words",
        "bootstrap.servers", arguments[0],
        "state.dir", arguments[1],
        "processing.guarantee", "exactly_once_v2",
        "statestore.cache.max.bytes", 0,
        "consumer.max.poll.records", 100,
        "consumer.session.timeout.ms", 10_000,
        "repartition.purge.interval.ms", 1000));
    var streams = new KafkaStreams(builder.build(), settings);
    streams.setUncaughtExceptionHandler(failure -> {
      failure.printStackTrace();
      Runtime.getRuntime().halt(1);
      return null;
    });
    streams.start();
  }
}
