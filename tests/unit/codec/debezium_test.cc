// Debezium's events, with and without the envelope.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "changed_table.h"
#include "schema/type_map.h"

namespace weir::codec {
namespace {

using std::nullopt;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

ChangeRules ById() { return {.format = ChangeFormat::kDebezium, .key = {"id"}}; }

std::vector<Field> Products() {
  return {Column("id", "INTEGER", true), Column("name", "VARCHAR", true), Column("n", "BIGINT")};
}

std::string Event(std::string_view op, std::string_view before, std::string_view after) {
  return fmt::format(
      R"({{"before":{},"after":{},"source":{{"db":"shop","table":"t"}},"op":"{}","ts_ms":1}})",
      before, after, op);
}

// Of a table with the columns id and v. `wire` is v's schema, less its braces.
std::string Enveloped(std::string_view wire, std::string_view event) {
  const std::string row = fmt::format(
      R"("type":"struct","fields":[{{"type":"int32","field":"id"}},{{{},"field":"v"}}])", wire);
  return fmt::format(R"({{"schema":{{"type":"struct","fields":[{{{0},"field":"before"}},)"
                     R"({{{0},"field":"after"}}]}},"payload":{1}}})",
                     row, event);
}

std::string InsertEvent(std::string_view value) {
  return Event("c", "null", fmt::format(R"({{"id":1,"v":{}}})", value));
}

std::string Logical(std::string_view name) {
  return fmt::format(R"("type":"int64","name":"{}")", name);
}

std::string DecimalOf(int precision, int scale) {
  return fmt::format(R"("type":"bytes","name":"org.apache.kafka.connect.data.Decimal",)"
                     R"("parameters":{{"scale":"{}","connect.decimal.precision":"{}"}})",
                     scale, precision);
}

// The value of v in the record's one upsert, or else what became of it.
std::string ValueOf(ChangedTable& table, const std::string& record) {
  std::string outcome = table.Produce({record}).at(0);
  const std::string_view start = R"(upsert {"id":1,"v":)";
  if (!outcome.starts_with(start)) return outcome;
  return outcome.substr(start.size(), outcome.size() - start.size() - 1);
}

std::string Inferred(std::string_view wire, std::string_view value) {
  ChangedTable table(ById());
  std::string read = ValueOf(table, Enveloped(wire, InsertEvent(value)));
  if (read.starts_with("error")) return read;
  return ToSql(table.state().layout.schema->columns().at(1).type) + " " + read;
}

std::string ReadDeclared(const Type& type, std::string_view value, std::string_view wire = "") {
  ChangedTable table(ById(), {Column("id", "INTEGER"), Column("v", type)});
  return ValueOf(table, wire.empty() ? InsertEvent(value) : Enveloped(wire, InsertEvent(value)));
}

TEST(Debezium, FollowsARowFromItsSnapshotToItsTombstone) {
  const std::string row = R"({"id":1,"name":"a","n":10})";
  EXPECT_THAT(ChangedTable(ById(), Products())
                  .Produce({Event("r", "null", row),
                            Event("c", "null", row),
                            Event("u", row, row),
                            Event("u", "null", row),
                            Event("d", R"({"id":1,"name":null})", "null"),
                            {R"({"id":1})", nullopt},
                            {R"({"id":9})", Event("d", "null", "null")},
                            {"9", R"({"schema":null,"payload":null})"}}),
              ElementsAre("upsert " + row, "upsert " + row, "upsert " + row, "upsert " + row,
                          R"(delete {"id":1})", R"(delete {"id":1})", R"(delete {"id":9})",
                          R"(delete {"id":9})"));
}

TEST(Debezium, SkipsWhatIsAboutNoRow) {
  EXPECT_THAT(ChangedTable(ById(), Products())
                  .Produce({{R"({"serverName":"s"})", R"({"ts_ms":1})"},
                            R"({"schema":{"type":"struct"},"payload":{"ts_ms":1}})",
                            R"({"status":"BEGIN","id":"5:6","event_count":null})",
                            R"({"databaseName":"shop","ddl":"DROP TABLE x"})",
                            R"({"op":"m","message":{}})",
                            {nullopt, nullopt},
                            {R"({"other":1})", nullopt}}),
              IsEmpty());
}

TEST(Debezium, RefusesWhatItCannotApply) {
  EXPECT_THAT(
      ChangedTable(ById(), Products())
          .Produce({Event("t", "null", "null"), R"({"id":1})", Event("x", "null", "{}"),
                    Event("c", "null", R"("{}")"), Event("d", "null", "null"),
                    Event("c", "null", R"({"id":1})"), "{"}),
      ElementsAre(HasSubstr("truncated"), HasSubstr("format = 'json'"), HasSubstr("not a Debezium"),
                  HasSubstr("\"after\" is not an object"), HasSubstr("key column id"),
                  HasSubstr("name is NOT NULL"), HasSubstr("not valid JSON")));
}

TEST(Debezium, TakesOnlyTheNamedTable) {
  for (const auto& [wanted, count] : {std::pair{"T", 1U}, {"shop.t", 1U}, {"u", 0U}, {"x.t", 0U}}) {
    ChangeRules rules = ById();
    rules.source_table = wanted;
    EXPECT_EQ(ChangedTable(rules).Produce({InsertEvent("1")}).size(), count) << wanted;
  }
}

TEST(Debezium, MovesARowWhoseKeyChangesOrElseLeavesIt) {
  EXPECT_THAT(ChangedTable(ById(), Products())
                  .Produce({Event("u", R"({"id":1})",
                                  R"({"id":2,"name":"__debezium_unavailable_value","n":3})"),
                            Event("u", R"({"id":2})", R"({"id":3,"name":"a","n":"unfit"})")}),
              ElementsAre(R"(delete {"id":1})", R"(patch {"id":2,"n":3})", HasSubstr("column n")));
}

TEST(Debezium, LeavesOutAnUnavailableValueInEachSpelling) {
  const std::string_view text = "__debezium_unavailable_value";
  std::string numbers;
  for (const char c : text) numbers += (numbers.empty() ? "[" : ",") + std::to_string(c);
  for (const std::string& value :
       Texts{fmt::format("\"{}\"", text), fmt::format("[\"{}\"]", text), numbers + "]",
             fmt::format(R"({{"{0}":"{0}"}})", text), fmt::format(R"("{{\"{0}\":\"{0}\"}}")", text),
             R"("X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==")",
             R"(["X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="])",
             R"(["b68a35a7-17ad-35b3-af2a-ae46edb4545a"])"}) {
    EXPECT_EQ(ReadDeclared(StoredType("JSON"), value), R"(patch {"id":1})") << value;
  }
  ChangedTable table(ById());
  EXPECT_THAT(table.Produce({InsertEvent("\"a\""), InsertEvent(fmt::format("\"{}\"", text)),
                             InsertEvent("null")}),
              ElementsAre(R"(upsert {"id":1,"v":"a"})", R"(patch {"id":1})",
                          R"(upsert {"id":1,"v":null})"));
}

TEST(Debezium, KeepsTheSignAndEveryDigitOfADecimal) {
  EXPECT_EQ(Inferred(DecimalOf(5, 2), R"("/2o=")"), "DECIMAL(5,2) -1.50");
  EXPECT_EQ(Inferred(DecimalOf(5, 2), R"("AJY=")"), "DECIMAL(5,2) 1.50");
  EXPECT_EQ(Inferred(DecimalOf(5, 4), R"("gA==")"), "DECIMAL(5,4) -0.0128");
  EXPECT_EQ(Inferred(DecimalOf(5, 2), R"("AA==")"), "DECIMAL(5,2) 0.00");
  EXPECT_EQ(Inferred(DecimalOf(5, 2), "1.1"), "DECIMAL(5,2) 1.10");
  EXPECT_EQ(Inferred(DecimalOf(65, 1), R"("/wAAAAAAAAAAAAAAAAAAAAAA")"),
            R"(VARCHAR "-8711228593176024664662389950253266213273.6")");
  EXPECT_EQ(Inferred(DecimalOf(2, -3), R"("Bw==")"), R"(VARCHAR "7000")");
  EXPECT_EQ(ReadDeclared(Decimal(9, 4), R"("/2o=")", DecimalOf(5, 2)), "-1.5000");
  EXPECT_THAT(ReadDeclared(Decimal(9, 0), R"("/2o=")", DecimalOf(5, 2)),
              HasSubstr("column v is DECIMAL"));
  EXPECT_THAT(Inferred(DecimalOf(5, 2'000'000'000), R"("AQ==")"),
              HasSubstr("column v is a decimal"));

  const std::string variable = R"("type":"struct","name":"io.debezium.data.VariableScaleDecimal")";
  EXPECT_EQ(Inferred(variable, R"({"scale":3,"value":"/2o="})"), R"(VARCHAR "-0.150")");
  EXPECT_EQ(ReadDeclared(Decimal(5, 2), R"({"scale":3,"value":"/2o="})"), "-0.15");
  EXPECT_EQ(ReadDeclared(Decimal(9, 2), R"("1234")", R"("type":"string")"), "1234.00");
}

TEST(Debezium, LearnsHowDecimalsComeWithoutAnEnvelope) {
  ChangedTable table(ById(), {Column("id", "INTEGER"), Column("v", Decimal(9, 2))});
  for (const auto& [sent, read] : {std::pair{R"("1234")", "1234.00"},
                                   {R"("/2o=")", "-1.50"},
                                   {R"("1234")", "-26588.24"},
                                   {R"("-123")", "-123.00"},
                                   {R"("1234")", "1234.00"},
                                   {"2.5", "2.50"}}) {
    EXPECT_EQ(ValueOf(table, InsertEvent(sent)), read) << sent;
  }
}

TEST(Debezium, ReadsTimesBeforeTheEpochInEachUnit) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"io.debezium.time.Date", R"(DATE "1969-12-31")"},
      {"org.apache.kafka.connect.data.Date", R"(DATE "1969-12-31")"},
      {"io.debezium.time.Timestamp", R"(TIMESTAMP "1969-12-31T23:59:59.999")"},
      {"org.apache.kafka.connect.data.Timestamp", R"(TIMESTAMP "1969-12-31T23:59:59.999")"},
      {"io.debezium.time.MicroTimestamp", R"(TIMESTAMP "1969-12-31T23:59:59.999999")"},
      {"io.debezium.time.NanoTimestamp", R"(TIMESTAMP "1969-12-31T23:59:59.999999")"},
      {"io.debezium.time.Year", "BIGINT -1"}};
  for (const auto& [name, read] : cases) EXPECT_EQ(Inferred(Logical(name), "-1"), read) << name;
  EXPECT_EQ(Inferred(Logical("io.debezium.time.Time"), "1500"), R"(TIME "00:00:01.5")");
  EXPECT_EQ(Inferred(Logical("io.debezium.time.MicroTime"), "1500"), R"(TIME "00:00:00.0015")");
  EXPECT_EQ(Inferred(Logical("io.debezium.time.NanoTime"), "1500"), R"(TIME "00:00:00.000001")");
  EXPECT_EQ(Inferred(Logical("io.debezium.time.IsoDate"), R"("2020-01-02Z")"),
            R"(DATE "2020-01-02")");
  EXPECT_EQ(Inferred(Logical("io.debezium.time.ZonedTimestamp"), R"("2020-01-01T01:00:00+01:00")"),
            R"(TIMESTAMP WITH TIME ZONE "2020-01-01T00:00:00Z")");
}

TEST(Debezium, TakesTheUnitFromTheColumnWithoutAnEnvelope) {
  EXPECT_EQ(ReadDeclared(StoredType("DATE"), "-1"), R"("1969-12-31")");
  EXPECT_EQ(ReadDeclared(StoredType("TIME"), "36803000000"), R"("10:13:23")");
  EXPECT_EQ(ReadDeclared(StoredType("TIMESTAMP"), "-1"), R"("1969-12-31T23:59:59.999999")");
  EXPECT_EQ(ReadDeclared(StoredType("TIMESTAMP_MS"), "-1"), R"("1969-12-31T23:59:59.999")");
  EXPECT_EQ(ReadDeclared(ListOf(StoredType("DATE")), "[1, null]"), R"(["1970-01-02",null])");
}

TEST(Debezium, RefusesATimeThatItsColumnCannotHold) {
  const std::string micros = Logical("io.debezium.time.MicroTimestamp");
  EXPECT_THAT(Inferred(micros, "9223372036825200000"), HasSubstr("column v has the value"));
  EXPECT_THAT(ReadDeclared(StoredType("TIME"), "86400000000"), HasSubstr("not within a day"));
  EXPECT_THAT(ReadDeclared(StoredType("DATE"), "9223372036854775807"),
              HasSubstr("years 1 to 9999"));
  EXPECT_EQ(ReadDeclared(StoredType("BIGINT"), "9223372036825200000", micros),
            "9223372036825200000");
}

TEST(Debezium, ReadsTheOtherTypes) {
  const std::string bits = R"("type":"bytes","name":"io.debezium.data.Bits")";
  EXPECT_EQ(Inferred(bits, R"("xwc=")"), R"(BLOB "xwc=")");
  EXPECT_EQ(ReadDeclared(StoredType("INTEGER"), R"("xwc=")", bits), "1991");
  EXPECT_EQ(ReadDeclared(StoredType("BOOLEAN"), "1"), "true");
  EXPECT_EQ(ReadDeclared(StoredType("BLOB"), R"({"wkb":"AQE=","srid":null})"), R"("AQE=")");
  EXPECT_EQ(Inferred(Logical("io.debezium.data.Json"), R"("{\"a\": [1]}")"), R"(JSON {"a": [1]})");
  EXPECT_EQ(ReadDeclared(StoredType("JSON"), R"("1,\"id\":2")"), R"("1,\"id\":2")");
  EXPECT_EQ(Inferred(R"("type":"string")", R"("2020-01-01T00:00:00Z")"),
            R"(VARCHAR "2020-01-01T00:00:00Z")");
  EXPECT_EQ(Inferred(R"("type":"array","items":{)" + DecimalOf(3, 2) + "}", R"(["/2o="])"),
            "DECIMAL(3,2)[] [-1.50]");
  EXPECT_EQ(Inferred(R"("type":"map","keys":{"type":"string"},"values":{)" +
                         Logical("io.debezium.time.Date") + "}",
                     R"({"a":0})"),
            R"(MAP(VARCHAR, DATE) {"a":"1970-01-01"})");
}

TEST(Debezium, FollowsTheEnvelopesColumnsAndReadsItsKeys) {
  const std::string date = Logical("io.debezium.time.Date");
  ChangedTable table({.format = ChangeFormat::kDebezium, .key = {"v"}});
  std::string wider = Enveloped(date, Event("c", "null", R"({"id":1,"v":2,"x y":null})"));
  wider.insert(wider.rfind(R"(],"field":"after")"), R"(,{"type":"double","field":"x y"})");
  const std::string key =
      R"({"schema":{"type":"struct","fields":[{"field":"v",)" + date + R"(}]},"payload":{"v":2}})";
  EXPECT_THAT(
      table.Produce({Enveloped(date, InsertEvent("0")),
                     Enveloped(date, InsertEvent("1")),
                     wider,
                     {key, nullopt}}),
      ElementsAre(R"(upsert {"id":1,"v":"1970-01-01"})", R"(upsert {"id":1,"v":"1970-01-02"})",
                  R"(upsert {"id":1,"v":"1970-01-03","x_y":null})",
                  R"(delete {"v":"1970-01-03"})"));
  EXPECT_EQ(table.Columns(), "id BIGINT, v DATE, x_y DOUBLE");
}

TEST(Debezium, DecodesDamagedEventsAlikeInAnyBatches) {
  const std::string good = Enveloped(R"("type":"array","items":{)" + DecimalOf(9, 2) + "}",
                                     Event("u", R"({"id":2})", R"({"id":1,"v":["/2o=",1.5]})"));
  ExpectDamagedAlikeInAnyBatches(ById(), good);
}

}  // namespace
}  // namespace weir::codec
