#include "schema/schema.h"

#include <arrow/array.h>
#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>
#include <gmock/gmock.h>

#include "base/unwrap.h"
#include "schema/arrow_types.h"
#include "schema/schema_json.h"
#include "schema/type_map.h"
#include "support/errors.h"

namespace weir {
namespace {

using test::Fails;

Field Column(std::string name, Type type = {TypeKind::kLong}) {
  return {.name = std::move(name), .type = std::move(type)};
}

Type Nested(TypeKind kind, std::vector<Field> children) {
  return {.kind = kind, .children = std::move(children)};
}

TEST(Schema, RefusesNamesThatSqlCannotTellApart) {
  EXPECT_THAT([] { Schema::Declare({Column("a"), Column("A")}); },
              Fails(ErrorKind::kInvalid, "two fields"));
  EXPECT_THAT([] { Schema::Declare({Column("__Offset")}); },
              Fails(ErrorKind::kInvalid, "system column"));
}

TEST(Schema, RefusesNamesThatIcebergsReadersCannotTellApart) {
  EXPECT_THAT([] { Schema::Declare({Column("_pos")}); },
              Fails(ErrorKind::kInvalid, "system column"));
  EXPECT_THAT(
      [] {
        Schema::Declare({Column("a.b"), Column("a", Nested(TypeKind::kStruct, {Column("b")}))});
      },
      Fails(ErrorKind::kInvalid, "\"a.b\" is given to two fields"));
}

TEST(Schema, RefusesDeepNesting) {
  Field field = Column("a");
  for (size_t depth = 1; depth < kMaxNesting; ++depth) {
    field = Column("a", Nested(TypeKind::kStruct, {field}));
  }
  EXPECT_EQ(Schema::Declare({field})->last_id(), kLastSystemFieldId + kMaxNesting);
  EXPECT_THAT([&] { Schema::Declare({Column("a", Nested(TypeKind::kStruct, {field}))}); },
              Fails(ErrorKind::kOverLimit, "32 levels"));
}

TEST(Schema, KeepsEveryStorableTypeThroughJson) {
  std::vector<Field> columns;
  for (const TypeMapping& mapping : TypeMappings()) {
    if (!mapping.stored) continue;
    Type type = StoredType(mapping.sql);
    if (mapping.sql == "DECIMAL") type = {TypeKind::kDecimal, 12, 2};
    if (mapping.sql == "ENUM") type.labels = {"a", "it's"};
    EXPECT_EQ(&MappingOf(type), &mapping);
    columns.push_back(Column(std::string(mapping.sql), type));
  }
  Field key = Column("key");
  key.required = true;
  const Type map =
      Nested(TypeKind::kMap, {key, Column("value", Nested(TypeKind::kStruct, columns))});
  const SchemaPtr schema =
      Schema::Declare({Column("all", Nested(TypeKind::kList, {Column("element", map)}))});
  EXPECT_TRUE(*ParseSchema(SerializeSchema(*schema)) == *schema);
}

TEST(TypeMap, StoresWideIntegersAsDecimalsAndRefusesWhatIcebergLacks) {
  EXPECT_EQ(StoredType("HUGEINT").precision, 38);
  EXPECT_EQ(StoredType("UINTEGER").kind, TypeKind::kLong);
  EXPECT_THAT([] { StoredType("INTERVAL"); }, Fails(ErrorKind::kInvalid, "INTERVAL"));
  EXPECT_EQ(ToSql(Nested(TypeKind::kStruct, {Column("a\"b", StoredType("JSON"))})),
            R"(STRUCT("a""b" JSON))");
}

TEST(Project, FillsAddedFieldsWithNullsInSlicesToo) {
  const Type item = Nested(TypeKind::kStruct, {Column("a")});
  const SchemaPtr older = Schema::Declare(
      {Column("s", item), Column("l", Nested(TypeKind::kList, {Column("element", item)}))});
  std::vector<Field> columns = older->columns();
  columns[0].type.children.push_back({FieldId(100), "b", {TypeKind::kString}});
  columns[1].type.children[0].type.children.push_back({FieldId(101), "b", {TypeKind::kString}});
  const Schema newer(columns, FieldId(101));
  EXPECT_TRUE(newer.Extends(*older));
  EXPECT_FALSE(older->Extends(newer));

  const auto rows = [](const Schema& schema, const std::string& json) {
    return Unwrap(arrow::RecordBatch::FromStructArray(
        Unwrap(arrow::json::ArrayFromJSONString(arrow::struct_(ToArrow(schema.columns())), json))));
  };
  const Batch given = rows(*older, R"([[[1], [[2]]], [[3], [[4], null]], [null, null]])");
  const Batch expected = rows(newer, R"([[[3, null], [[4, null], null]], [null, null]])");
  const Batch projected = Project(*given->Slice(1), expected->schema());
  EXPECT_TRUE(projected->ValidateFull().ok());
  EXPECT_TRUE(projected->Equals(*expected)) << projected->ToString();
}

}  // namespace
}  // namespace weir
