#include "iceberg/table_change.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "base/error.h"
#include "iceberg/json_members.h"

namespace weir::iceberg {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

const json kCreateRequest = R"json({
  "schema": {"type": "struct", "identifier-field-ids": [0], "fields": [
    {"id": 50, "name": "tags", "required": false, "type": {"type": "map", "key-id": 9,
     "key": "string", "value-id": 8, "value-required": true, "value": {"type": "list",
     "element-id": 7, "element-required": true, "element": "decimal(9, 2)"}}},
    {"id": 0, "name": "id", "required": true, "type": "long", "doc": "the key"}]},
  "partition-spec": {"fields": [
    {"source-id": 0, "field-id": 1234, "name": "b", "transform": "bucket[4]"}]},
  "write-order": {"order-id": 9, "fields": [
    {"source-id": 0, "transform": "identity", "direction": "desc", "null-order": "nulls-last"}]}
})json"_json;

json AddSnapshotUpdate(int64_t id, int64_t millis = 1000) {
  json snapshot = {{"snapshot-id", id},        {"sequence-number", id},   {"timestamp-ms", millis},
                   {"manifest-list", "/list"}, {"first-row-id", id * 10}, {"added-rows", 10}};
  if (id > 1) snapshot["parent-snapshot-id"] = id - 1;
  return {{"action", "add-snapshot"}, {"snapshot", snapshot}};
}

json SetRefUpdate(int64_t id, const char* name = "main", const char* type = "branch") {
  return {{"action", "set-snapshot-ref"}, {"ref-name", name}, {"type", type}, {"snapshot-id", id}};
}

class TableChangeTest : public testing::Test {
 protected:
  static TableMetadata Create(const json& request) {
    return Apply(CreationOf(request, Uuid::Random(), "file:///t/"), nullptr, "", FromMillis(1))
        .value();
  }

  // Each state goes through its text, as it does in a catalog.
  void Commit(std::vector<json> updates, std::vector<json> requirements = {}) {
    const TableChange change{std::move(requirements), std::move(updates)};
    table = TableMetadata::Parse(Apply(change, &table, "/before", FromMillis(5)).value().ToJson());
  }

  std::string Refusal(ErrorKind kind, std::vector<json> updates, std::vector<json> required = {}) {
    try {
      Commit(std::move(updates), std::move(required));
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), kind) << error.what();
      return error.what();
    }
    return "accepted";
  }

  std::vector<int64_t> Logged() const {
    std::vector<int64_t> ids;
    ids.reserve(table.snapshot_log.size());
    for (const auto& entry : table.snapshot_log) ids.push_back(entry.snapshot_id);
    return ids;
  }

  TableMetadata table = Create(kCreateRequest);
};

TEST_F(TableChangeTest, NumbersANewTableAfresh) {
  const json& schema = table.current_schema();
  EXPECT_EQ(schema["fields"][1], R"({"id":2,"name":"id","required":true,"type":"long",
                                     "doc":"the key"})"_json);
  EXPECT_EQ(schema["fields"][0]["type"]["value"]["element-id"], 5);
  EXPECT_EQ(schema["identifier-field-ids"], json::array({2}));
  EXPECT_EQ(table.last_column_id, 5);
  EXPECT_EQ(table.partition_specs.at(0)->at("fields"),
            R"([{"source-id":2,"field-id":1000,"name":"b","transform":"bucket[4]"}])"_json);
  EXPECT_EQ(table.default_sort_order_id, 1);
  EXPECT_EQ(table.location, "file:///t");
}

TEST_F(TableChangeTest, RefusesABadSchemaOrSpec) {
  const std::vector<std::tuple<std::string, json, std::string>> cases = {
      {"/schema/fields/1/id", 50, "negative or taken"},
      {"/schema/fields/1/name", "tags", "two fields are named tags"},
      {"/schema/fields/1/type", "variant", "not supported until v3"},
      {"/schema/fields/1/type", "decimal(39,0)", "unknown type"},
      {"/schema/fields/1/type", "double", "does not take id"},
      {"/schema/fields/1/required", nullptr, "\"required\" must be"},
      {"/partition-spec/fields/0/source-id", 7, "inside a list or map"},
      {"/partition-spec/fields/0/source-id", 1, "not in the schema"},
      {"/partition-spec/fields/0/transform", "bucket[0]", "no transform"},
      {"/write-order/fields/0/direction", "up", "is no order"},
      {"/properties/format-version", "4", "must be 1 to 3"}};
  for (const auto& [place, value, message] : cases) {
    json request = kCreateRequest;
    request[json::json_pointer(place)] = value;
    EXPECT_THAT([&] { Create(request); }, testing::ThrowsMessage<Error>(HasSubstr(message)));
  }
}

TEST_F(TableChangeTest, EachRequirementHoldsOnlyForItsValue) {
  Commit({AddSnapshotUpdate(1), SetRefUpdate(1)});
  const std::vector<std::tuple<const char*, const char*, json, json>> cases = {
      {"assert-table-uuid", "uuid", table.uuid.ToString(), Uuid::Random().ToString()},
      {"assert-ref-snapshot-id", "snapshot-id", 1, 2},
      {"assert-ref-snapshot-id", "snapshot-id", 1, nullptr},
      {"assert-current-schema-id", "current-schema-id", 0, 1},
      {"assert-last-assigned-field-id", "last-assigned-field-id", 5, 4},
      {"assert-default-spec-id", "default-spec-id", 0, 1},
      {"assert-last-assigned-partition-id", "last-assigned-partition-id", 1000, 999},
      {"assert-default-sort-order-id", "default-sort-order-id", 1, 0}};
  for (const auto& [type, member, right, wrong] : cases) {
    json requirement = {{"type", type}, {"ref", "main"}, {member, right}};
    EXPECT_NO_THROW(CheckRequirements({.requirements = {requirement}}, &table)) << type;
    requirement[member] = wrong;
    EXPECT_THAT(Refusal(ErrorKind::kConflict, {}, {requirement}), StartsWith("Requirement failed"));
  }
  EXPECT_THAT(Refusal(ErrorKind::kConflict, {}, {R"({"type":"assert-create"})"_json}),
              HasSubstr("already exists"));
  EXPECT_THAT(Refusal(ErrorKind::kInvalid, {}, {R"({"type":"assert-luck"})"_json}),
              HasSubstr("assert-luck"));
}

TEST_F(TableChangeTest, WhatIsThereAlreadyChangesNothing) {
  const TableChange again{
      .updates = {{{"action", "add-schema"}, {"schema", table.current_schema()}},
                  {{"action", "set-current-schema"}, {"schema-id", -1}},
                  {{"action", "add-spec"}, {"spec", *table.partition_specs[0]}},
                  {{"action", "remove-properties"}, {"removals", {"none"}}}}};
  EXPECT_FALSE(Apply(again, &table, "/before", FromMillis(5)).has_value());
}

TEST_F(TableChangeTest, KeepsTheSourceOfTheDefaultSpec) {
  json schema = table.current_schema();
  schema["fields"].erase(1);
  schema.erase("identifier-field-ids");
  EXPECT_THAT(Refusal(ErrorKind::kInvalid, {{{"action", "add-schema"}, {"schema", schema}},
                                            {{"action", "set-current-schema"}, {"schema-id", -1}}}),
              HasSubstr("not in the schema"));
}

TEST_F(TableChangeTest, LogsOnlyWhatWasCurrentAndLeavesNoGap) {
  Commit({AddSnapshotUpdate(1), SetRefUpdate(1), AddSnapshotUpdate(2), SetRefUpdate(2)});
  Commit({AddSnapshotUpdate(3), SetRefUpdate(3), SetRefUpdate(3, "three", "tag")});
  Commit({AddSnapshotUpdate(4, 10), SetRefUpdate(4)});
  EXPECT_THAT(Logged(), ElementsAre(2, 3, 4));
  EXPECT_EQ(table.snapshot_log.back().time, FromMillis(1000));
  EXPECT_EQ(table.last_updated, FromMillis(1000));

  Commit({{{"action", "remove-snapshots"}, {"snapshot-ids", {3}}}});
  EXPECT_THAT(Logged(), ElementsAre(4));
  EXPECT_FALSE(table.refs.contains("three"));
  Commit({SetRefUpdate(2)});
  EXPECT_THAT(Logged(), ElementsAre(4, 2));
}

TEST_F(TableChangeTest, GivesOutSequenceNumbersAndRowIdsOnce) {
  Commit({{{"action", "upgrade-format-version"}, {"format-version", 3}}, AddSnapshotUpdate(2)});
  EXPECT_EQ(table.next_row_id, 30);
  for (const char* member : {"sequence-number", "first-row-id"}) {
    json late = AddSnapshotUpdate(3);
    late["snapshot"][member] = 2;
    EXPECT_THAT(Refusal(ErrorKind::kConflict, {late}), HasSubstr("is taken"));
  }
  EXPECT_THAT(
      Refusal(ErrorKind::kInvalid, {{{"action", "upgrade-format-version"}, {"format-version", 2}}}),
      HasSubstr("not 2"));
}

TEST_F(TableChangeTest, KeepsWhatItDoesNotKnow) {
  Commit({AddSnapshotUpdate(1), SetRefUpdate(1)});
  json stored = json::parse(table.ToJson());
  stored["later"] = {{"member", 1}};
  stored["snapshots"][0]["key-id"] = "k";
  stored["refs"]["main"]["min-snapshots-to-keep"] = 3;
  EXPECT_EQ(json::parse(TableMetadata::Parse(stored.dump()).ToJson()), stored);
}

TEST_F(TableChangeTest, ReadsTheOldestFormOfFormatOne) {
  table = TableMetadata::Parse(R"({
    "format-version": 1, "table-uuid": "00000000-0000-4000-8000-000000000001", "location": "/t",
    "last-updated-ms": 1, "last-column-id": 1, "current-snapshot-id": 7,
    "schema": {"type": "struct", "fields": [{"id":1, "name":"n", "required":true, "type":"int"}]},
    "partition-spec": [{"name": "n", "transform": "identity", "source-id": 1}],
    "snapshots": [{"snapshot-id": 7, "timestamp-ms": 1, "manifests": ["/m.avro"]}]})");
  EXPECT_EQ(table.last_partition_id, 1000);
  EXPECT_EQ(table.current_snapshot()->json->at("manifests")[0], "/m.avro");
  const json written = json::parse(table.ToJson());
  EXPECT_EQ(written["schema"], written["schemas"][0]);
  EXPECT_EQ(written["partition-spec"][0]["field-id"], 1000);
}

TEST_F(TableChangeTest, RefusesJsonThatIsNestedTooDeep) {
  EXPECT_THAT([] { ParseJsonObject(R"({"a":)" + std::string(1'000'000, '[')); },
              testing::ThrowsMessage<Error>(HasSubstr("nested")));
  EXPECT_NO_THROW(ParseJsonObject(R"({"a":"\")" + std::string(1000, '[') + R"("})"));
}

TEST_F(TableChangeTest, ADamagedCommitIsRefusedOrGivesMetadataThatLoads) {
  TableChange whole = CreationOf(kCreateRequest, Uuid::Random(), "/t");
  whole.updates.insert(whole.updates.end(), {AddSnapshotUpdate(1), SetRefUpdate(1)});
  const json leaves = json(whole.updates).flatten();
  const json values = {nullptr, -1, 0,        INT32_MAX,        UINT64_MAX,
                       1.5,     "", "struct", json::array({1}), json::object()};
  std::mt19937 random(1);
  int accepted = 0;
  for (int round = 0; round < 1000; ++round) {
    json::json_pointer place(std::next(leaves.begin(), random() % leaves.size()).key());
    if (random() % 3 == 0) place.pop_back();
    json updates = whole.updates;
    updates[place] = values[random() % values.size()];
    std::string text;
    try {
      text = Apply({whole.requirements, updates}, nullptr, "", FromMillis(1)).value().ToJson();
    } catch (const Error&) {
      continue;
    }
    ++accepted;
    EXPECT_EQ(TableMetadata::Parse(text).ToJson(), text) << place;
  }
  EXPECT_GT(accepted, 0);
}

}  // namespace
}  // namespace weir::iceberg
