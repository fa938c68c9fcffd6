#include "schema/schema.h"

#include <arrow/type.h>

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "base/error.h"
#include "base/text.h"
#include "schema/arrow_types.h"
#include "schema/reserved_names.h"

namespace weir {
namespace {

// Iceberg's engines find a field by its dotted path, so no two may have the same.
void CheckFields(const std::vector<Field>& fields, const std::string& parent, size_t depth,
                 std::set<std::string>& paths) {
  if (!fields.empty() && depth > kMaxNesting) {
    throw Error(ErrorKind::kOverLimit, "a column may nest at most {} levels deep", kMaxNesting);
  }
  for (const Field& field : fields) {
    if (field.name.empty()) throw Error(ErrorKind::kInvalid, "every field needs a name");
    const std::string path = parent + field.name;
    const std::string folded = FoldCase(path);
    if (!paths.insert(folded).second) {
      throw Error(ErrorKind::kInvalid, "the name \"{}\" is given to two fields", path);
    }
    if (IsSystemColumnName(path) || std::ranges::count(kReadersColumns, folded) > 0) {
      throw Error(ErrorKind::kInvalid,
                  "\"{}\" is a system column, of Weir or of Iceberg's readers; choose another name",
                  path);
    }
    if (paths.size() > kMaxFields) {
      throw Error(ErrorKind::kOverLimit, "a table may have at most {} fields", kMaxFields);
    }
    CheckFields(field.type.children, path + ".", depth + 1, paths);
  }
}

// Whether each field of `older` is in `later`, with a type that `suits`.
bool KeepsAll(const Schema& older, const Schema& later, bool (*suits)(const Type&, const Type&)) {
  if (&older == &later) return true;
  std::unordered_map<FieldId, const Type*> types;
  VisitFields(later.columns(), [&](const Field& field) { types[field.id] = &field.type; });
  bool all_kept = true;
  VisitFields(older.columns(), [&](const Field& field) {
    const auto found = types.find(field.id);
    all_kept &= found != types.end() && suits(field.type, *found->second);
  });
  return all_kept;
}

}  // namespace

bool Type::operator==(const Type& other) const = default;

bool Field::Continues(FieldId earlier) const {
  return id == earlier || std::ranges::count(former_ids, earlier) > 0;
}

bool Field::operator==(const Field& other) const {
  return id == other.id && name == other.name && type == other.type && required == other.required;
}

void CheckColumns(const std::vector<Field>& columns) {
  std::set<std::string> paths;
  CheckFields(columns, "", 1, paths);
}

void NumberAfresh(Field& field, FieldId& last_id) {
  field.id = ++last_id;
  field.former_ids.clear();
  field.aliases.clear();
  for (Field& child : field.type.children) NumberAfresh(child, last_id);
}

void VisitFields(const std::vector<Field>& fields, const std::function<void(const Field&)>& visit) {
  for (const Field& field : fields) {
    visit(field);
    VisitFields(field.type.children, visit);
  }
}

const std::vector<Field>& SystemFields() {
  static const std::vector<Field> kFields = [] {
    const Type header{.kind = TypeKind::kStruct,
                      .children = {{FieldId(9), "key", {TypeKind::kString}},
                                   {FieldId(10), "value", {TypeKind::kBinary}}}};
    const Type headers{.kind = TypeKind::kList, .children = {{FieldId(8), "element", header}}};
    // All are optional, because rows that another engine appends are not in the topic.
    return std::vector<Field>{{FieldId(1), "__partition", {TypeKind::kInt}},
                              {FieldId(2), "__offset", {TypeKind::kLong}},
                              {FieldId(3), "__version", {TypeKind::kLong}},
                              {FieldId(4), "__timestamp", {TypeKind::kTimestampTz}},
                              {FieldId(5), "__key", {TypeKind::kBinary}},
                              {FieldId(6), "__headers", headers},
                              {FieldId(7), "__residual", {TypeKind::kBinary}}};
  }();
  return kFields;
}

const Field& SystemField(SystemColumn column) {
  return SystemFields()[static_cast<size_t>(column)];
}

bool IsSystemColumnName(std::string_view name) {
  const std::string folded = FoldCase(name);
  return std::ranges::find(SystemFields(), folded, &Field::name) != SystemFields().end();
}

Schema::Schema(std::vector<Field> columns, FieldId last_id)
    : columns_(std::move(columns)), fields_(columns_), last_id_(last_id) {
  WEIR_ASSERT(last_id >= kLastSystemFieldId);
  fields_.insert(fields_.end(), SystemFields().begin(), SystemFields().end());
  arrow_ = arrow::schema(ToArrow(fields_));
}

SchemaPtr Schema::Declare(std::vector<Field> columns) {
  CheckColumns(columns);
  FieldId last_id = kLastSystemFieldId;
  for (Field& column : columns) NumberAfresh(column, last_id);
  return std::make_shared<const Schema>(std::move(columns), last_id);
}

bool Schema::HasFieldsOf(const Schema& older) const {
  return KeepsAll(older, *this, [](const Type&, const Type&) { return true; });
}

bool Schema::Extends(const Schema& older) const {
  return KeepsAll(older, *this, [](const Type& was, const Type& is) {
    return was.kind == is.kind && was.precision == is.precision;
  });
}

bool Schema::ReplacesFieldsOf(const Schema& older) const {
  std::unordered_set<FieldId> replaced;
  VisitFields(columns_, [&](const Field& field) {
    replaced.insert(field.former_ids.begin(), field.former_ids.end());
  });
  bool found = false;
  VisitFields(older.columns_, [&](const Field& field) { found |= replaced.contains(field.id); });
  return found;
}

}  // namespace weir
