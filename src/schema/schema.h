// The columns of a table, in Iceberg's types, each with a field id that is never reused.
#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"

namespace weir {

enum class TypeKind {
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kDecimal,
  kDate,
  kTime,
  kTimestamp,
  kTimestampTz,
  kString,
  kUuid,
  kBinary,
  kStruct,
  kList,
  kMap,
};

struct Field;

struct Type {
  TypeKind kind = TypeKind::kString;
  int precision = 0;  // Of a decimal.
  int scale = 0;

  // A struct's fields, a list's "element", or a map's "key" and "value".
  std::vector<Field> children;

  // The SQL type, where it is not the one that `kind` stands for: TINYINT, HUGEINT, JSON. See
  // schema/type_map.h.
  std::string logical;

  // An ENUM's labels, in order.
  std::vector<std::string> labels;

  bool nested() const { return kind >= TypeKind::kStruct; }
  bool operator==(const Type& other) const;
};

struct Field {
  FieldId id;
  std::string name;
  Type type;
  bool required = false;

  // The ids that it had before its type changed in a way that Iceberg has no promotion for.
  std::vector<FieldId> former_ids;

  // Once it has been renamed, the names that a record may call it by: its own, and earlier ones.
  std::vector<std::string> aliases;

  // Whether ALTER TABLE gave it its type. It then reads values as a declared column does, and never
  // widens by itself, even among inferred columns.
  bool stated = false;

  // Whether it is that field, or took its place.
  bool Continues(FieldId earlier) const;

  // By what an Iceberg schema has: the id, the name, the type and `required`.
  bool operator==(const Field& other) const;
};

// Calls `visit` for each field and all those nested in it, parents first.
void VisitFields(const std::vector<Field>& fields, const std::function<void(const Field&)>& visit);

// The system columns, which follow the user's in this order.
enum class SystemColumn {
  kPartition,  // int
  kOffset,     // long
  kVersion,    // long
  kTimestamp,  // timestamptz
  kKey,        // binary
  kHeaders,    // list<struct<key: string, value: binary>>; null when there are none
  kResidual,   // binary; in Arrow a dictionary with int32 indexes
};

const std::vector<Field>& SystemFields();
const Field& SystemField(SystemColumn column);

// Ignores letter case, as SQL does.
bool IsSystemColumnName(std::string_view name);

// Ids up to this one are kept for system columns, present and future.
inline constexpr FieldId kLastSystemFieldId{31};

// Stated limits. A struct's fields and a list's element count as fields, and as one level each.
inline constexpr size_t kMaxFields = 2000;
inline constexpr size_t kMaxNesting = 32;

// Throws kInvalid for a repeated or reserved name, and kOverLimit.
void CheckColumns(const std::vector<Field>& columns);

// Gives the field and those nested in it the ids after `last_id`.
void NumberAfresh(Field& field, FieldId& last_id);

class Schema;
using SchemaPtr = std::shared_ptr<const Schema>;

// Immutable. Every batch of a table's rows has the columns of fields(), in that order.
class Schema {
 public:
  // `columns` are the user's. No field of this table has ever had an id above `last_id`.
  Schema(std::vector<Field> columns, FieldId last_id);

  // Checks `columns` and numbers them afresh.
  static SchemaPtr Declare(std::vector<Field> columns);

  const std::vector<Field>& columns() const { return columns_; }

  // The user's columns, then the system's.
  const std::vector<Field>& fields() const { return fields_; }
  int IndexOf(SystemColumn column) const {
    return static_cast<int>(columns_.size()) + static_cast<int>(column);
  }

  // Every change of a table's columns raises it, so it also tells which of two schemas is later.
  FieldId last_id() const { return last_id_; }

  // fields() as Arrow types, each with its id under "PARQUET:field_id".
  const std::shared_ptr<arrow::Schema>& arrow() const { return arrow_; }

  // Whether every field of `older` is still here under its id, though it may have been promoted.
  bool HasFieldsOf(const Schema& older) const;

  // Whether they are also stored as they were, so that rows written with it need only nulls for the
  // fields added since.
  bool Extends(const Schema& older) const;

  // Whether a field of `older` has another id here. If none has, an Iceberg engine can read a file
  // of `older` under this schema.
  bool ReplacesFieldsOf(const Schema& older) const;

  bool operator==(const Schema& other) const { return columns_ == other.columns_; }

 private:
  std::vector<Field> columns_;
  std::vector<Field> fields_;
  FieldId last_id_;
  std::shared_ptr<arrow::Schema> arrow_;
};

}  // namespace weir
