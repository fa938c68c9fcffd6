// Canal's flat messages.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "changed_table.h"
#include "schema/type_map.h"

namespace weir::codec {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

ChangeRules CanalById() { return {.format = ChangeFormat::kCanal, .key = {"id"}}; }

struct Message {
  std::string type = "INSERT";
  std::string data = R"([{"id":"1","v":"2"}])";
  std::string old = "null";
  std::string table = "t";
  std::string v_type = "int(11)";

  std::string Json() const {
    return fmt::format(
        R"({{"data":{},"database":"shop","isDdl":{},"mysqlType":{{"id":"INTEGER","v":"{}"}},)"
        R"("old":{},"sqlType":{{"id":4,"v":91}},"table":"{}","type":"{}"}})",
        data, data == "null", v_type, old, table, type);
  }
};

// "TYPE value" of a column v that is inferred, or else declared.
std::string ReadMysql(std::string mysql_type, std::string_view text,
                      std::string_view declared = "") {
  ChangedTable table(
      CanalById(), declared.empty() ? std::vector<Field>()
                                    : std::vector{Column("id", "INTEGER"), Column("v", declared)});
  const Message message{.data = fmt::format(R"([{{"id":"1","v":"{}"}}])", text),
                        .v_type = std::move(mysql_type)};
  std::string outcome = table.Produce({message.Json()}).at(0);
  if (outcome.starts_with("error")) return outcome;
  outcome.pop_back();
  return ToSql(table.state().layout.schema->columns().at(1).type) + " " +
         outcome.substr(outcome.find("\"v\":") + 4);
}

TEST(Canal, MakesAChangeOfEachRow) {
  const std::string rows = R"([{"id":"1","v":"2"},{"id":"3","v":null}])";
  EXPECT_THAT(
      ChangedTable(CanalById())
          .Produce({Message{"INSERT", rows}.Json(),
                    Message{"UPDATE", rows, R"([{"v":"0"},{"id":"2"}])"}.Json(),
                    Message{"DELETE", rows}.Json()}),
      ElementsAre(R"(upsert {"id":1,"v":2})", R"(upsert {"id":3,"v":null})",
                  R"(upsert {"id":1,"v":2})", R"(delete {"id":2})", R"(patch {"id":3,"v":null})",
                  R"(delete {"id":1})", R"(delete {"id":3})"));
}

TEST(Canal, FindsTheOldKeyWhenPartOfItChanges) {
  EXPECT_THAT(
      ChangedTable({.format = ChangeFormat::kCanal, .key = {"id", "v"}})
          .Produce({Message{}.Json(), Message{.type = "UPDATE", .old = R"([{"v":"0"}])"}.Json()}),
      ElementsAre(R"(upsert {"id":1,"v":2})", R"(delete {"id":1,"v":0})",
                  R"(patch {"id":1,"v":2})"));
}

TEST(Canal, TakesAllOfAMessagesRowsOrNone) {
  ChangedTable table(CanalById());
  EXPECT_THAT(table.Produce({Message{.data = R"([{"id":"1","v":"2"},{"id":"2","v":"x"}])"}.Json(),
                             Message{.data = R"([{"id":"1"},{"id":null}])"}.Json(),
                             Message{.type = "UPDATE", .old = "[{},{}]"}.Json(),
                             Message{.data = R"([{"id":"1"},2])"}.Json(), R"({"id":1})"}),
              ElementsAre(HasSubstr("column v is BIGINT"), HasSubstr("key column id"),
                          HasSubstr("but 2 in \"old\""), HasSubstr("not a list of objects"),
                          HasSubstr("not a Canal")));
  EXPECT_EQ(table.Columns(), "");
}

TEST(Canal, HandsOnALargeMessageInPiecesThatKeepEachMoveWhole) {
  std::vector<Field> columns = {Column("id", "BIGINT")};
  for (int i = 0; i < 1000; ++i) columns.push_back(Column(fmt::format("c{}", i), "HUGEINT"));
  Message update{"UPDATE", R"([{"id":"0"})", R"([{"id":"-1"})"};
  for (int i = 1; i < 300; ++i) {
    update.data += fmt::format(R"(,{{"id":"{}"}})", i);
    update.old += fmt::format(R"(,{{"id":"-{}"}})", i);
  }
  update.data += ']';
  update.old += ']';
  for (const size_t inserts : {0, 1}) {  // One of these fills a batch at a delete.
    std::vector<Sent> records(inserts, Message{}.Json());
    records.emplace_back(update.Json());
    ChangedTable table(CanalById(), columns);
    EXPECT_EQ(table.Produce(records).size(), 600 + inserts);
    EXPECT_GT(table.batches().size(), 1U);
    for (const Changes& batch : table.batches()) EXPECT_EQ(batch.kinds.back(), ChangeKind::kPatch);
  }
}

TEST(Canal, KeepsToTheFirstTableThatHasTheKey) {
  ChangedTable table(CanalById());
  EXPECT_THAT(table.Produce({Message{.data = R"([{"uid":"1"}])", .table = "users"}.Json(),
                             Message{.type = "CREATE", .data = "null"}.Json(), Message{}.Json()}),
              ElementsAre(R"(upsert {"id":1,"v":2})"));
  EXPECT_THAT(table.Produce({Message{.table = "other"}.Json(),
                             Message{.type = "TRUNCATE", .data = "null", .table = "other"}.Json()}),
              IsEmpty());
  EXPECT_THAT(table.Produce({Message{.type = "TRUNCATE", .data = "null"}.Json()}),
              ElementsAre(HasSubstr("truncated")));
}

TEST(Canal, TakesOnlyTheNamedTable) {
  ChangeRules rules = CanalById();
  rules.source_table = "shop.other";
  EXPECT_THAT(ChangedTable(rules).Produce(
                  {Message{}.Json(), Message{.data = R"([{"id":"7"}])", .table = "other"}.Json()}),
              ElementsAre(R"(upsert {"id":7})"));
}

TEST(Canal, TypesTextByMysqlsTypes) {
  EXPECT_EQ(ReadMysql("bigint(20) unsigned", "18446744073709551615"),
            "DECIMAL(20,0) 18446744073709551615");
  EXPECT_EQ(ReadMysql("DECIMAL(5, 2)", "-1.5"), "DECIMAL(5,2) -1.50");
  EXPECT_EQ(ReadMysql("decimal(65,2)", "-1.50"), R"(VARCHAR "-1.50")");
  EXPECT_EQ(ReadMysql("float", "1.0E-5"), "DOUBLE 0.00001");
  EXPECT_EQ(ReadMysql("varchar(8)", "007"), R"(VARCHAR "007")");
  EXPECT_EQ(ReadMysql("datetime(3)", "1969-12-31 23:59:59.5"),
            R"(TIMESTAMP "1969-12-31T23:59:59.5")");
  EXPECT_EQ(ReadMysql("datetime", "0000-00-00 00:00:00"), "TIMESTAMP null");
  EXPECT_EQ(ReadMysql("", "2020-01-02"), R"(DATE "2020-01-02")");
  EXPECT_EQ(ReadMysql("json", R"({\"a\": 1})"), R"(JSON {"a": 1})");
  EXPECT_EQ(ReadMysql("blob", R"(\u0000ÿ)"), R"(BLOB "AP8=")");
  EXPECT_EQ(ReadMysql("enum('a','it''s, b')", "2"), R"(VARCHAR "it's, b")");
  EXPECT_EQ(ReadMysql("set('a','b','c')", "5"), R"(VARCHAR "a,c")");
  EXPECT_EQ(ReadMysql("tinyint(1)", "1", "BOOLEAN"), "BOOLEAN true");
  EXPECT_EQ(ReadMysql("enum('a','b')", "2", "INTEGER"), "INTEGER 2");
  EXPECT_THAT(ReadMysql("time", "838:59:59"), HasSubstr("column v is TIME"));
  EXPECT_THAT(ReadMysql("blob", "€"), HasSubstr("column v is a BLOB"));
}

TEST(Canal, DecodesDamagedMessagesAlikeInAnyBatches) {
  const std::string good = Message{"UPDATE", R"([{"id":"1","v":"3"},{"id":"3","v":null}])",
                                   R"([{"v":"1"},{"id":"2"}])", "t", "set('a','b')"}
                               .Json();
  ExpectDamagedAlikeInAnyBatches(CanalById(), good);
}

}  // namespace
}  // namespace weir::codec
