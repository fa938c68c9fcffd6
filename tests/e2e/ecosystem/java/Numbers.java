import java.util.*;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.source.*;

/** A source of the numbers below "limit", which knows its place only from the worker's offsets. */
public class Numbers extends SourceConnector {
  private Map<String, String> settings;

  @Override public void start(Map<String, String> given) { settings = given; }
  @Override public void stop() {}
  @Override public String version() { return "1"; }
  @Override public ConfigDef config() { return new ConfigDef(); }
  @Override public Class<Counter> taskClass() { return Counter.class; }
  @Override public List<Map<String, String>> taskConfigs(int most) { return List.of(settings); }

  public static class Counter extends SourceTask {
    private static final Map<String, String> SOURCE = Map.of("source", "numbers");
    private String topic;
    private long next;
    private long limit;

    @Override public void stop() {}
    @Override public String version() { return "1"; }

    @Override
    public void start(Map<String, String> settings) {
      topic = settings.get("topic");
      limit = Long.parseLong(settings.get("limit"));
      var stored = context.offsetStorageReader().offset(SOURCE);
      next = stored == null ? 0 : (Long) stored.get("next");
    }

    @Override
    public List<SourceRecord> poll() throws InterruptedException {
      Thread.sleep(20);
      var records = new ArrayList<SourceRecord>();
      for (; next < limit && records.size() < 10; next++) {
        var after = Map.of("next", next + 1);
        records.add(new SourceRecord(SOURCE, after, topic, Schema.INT64_SCHEMA, next));
      }
      return records;
    }
  }
}
