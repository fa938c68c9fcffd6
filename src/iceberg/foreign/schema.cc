#include "iceberg/foreign/schema.h"

#include <arrow/buffer.h>
#include <arrow/scalar.h>
#include <arrow/type.h>
#include <arrow/util/decimal.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "base/unwrap.h"
#include "iceberg/single_value.h"
#include "iceberg/transform.h"
#include "schema/arrow_types.h"

namespace weir::iceberg {
namespace {

using nlohmann::json;
using ScalarPtr = std::shared_ptr<arrow::Scalar>;

constexpr int32_t kLastUnreservedId = 2147483447;

// `bytes` are as ForeignPartition::values has them.
ScalarPtr ScalarFromBytes(const Type& type, const std::string& bytes) {
  using enum TypeKind;
  const auto make = [&](auto value) { return Unwrap(arrow::MakeScalar(ToArrow(type), value)); };
  switch (type.kind) {
    case kBoolean:
      return make(LoadNumber<uint8_t>(bytes) != 0);
    case kInt:
    case kDate:
      return make(LoadNumber<int32_t>(bytes));
    case kFloat:
      return make(static_cast<float>(LoadNumber<double>(bytes)));
    case kDouble:
      return make(LoadNumber<double>(bytes));
    case kDecimal: {
      const auto* digits = reinterpret_cast<const uint8_t*>(bytes.data());
      return make(Unwrap(arrow::Decimal128::FromBigEndian(digits, std::ssize(bytes))));
    }
    case kString:
    case kUuid:
    case kBinary:
      return make(arrow::Buffer::FromString(bytes));
    default:
      return make(LoadNumber<int64_t>(bytes));
  }
}

std::string BytesFromHex(std::string text) {
  std::erase(text, '-');
  std::string bytes(text.size() / 2, '\0');
  for (size_t i = 0; i < bytes.size(); ++i) {
    uint8_t byte = 0;
    std::from_chars(&text[2 * i], &text[(2 * i) + 2], byte, 16);
    bytes[i] = static_cast<char>(byte);
  }
  return bytes;
}

// From the specification's JSON form of a single value.
ScalarPtr ScalarFromJson(const Type& type, const json& value) {
  const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
  if (type.kind == TypeKind::kUuid || type.kind == TypeKind::kBinary) {
    return ScalarFromBytes(type, BytesFromHex(text));
  }
  if (type.kind != TypeKind::kDecimal) return Unwrap(arrow::Scalar::Parse(ToArrow(type), text));
  arrow::Decimal128 unscaled;
  int32_t precision = 0;
  int32_t scale = 0;
  Unwrap(arrow::Decimal128::FromString(text, &unscaled, &precision, &scale));
  return Unwrap(arrow::MakeScalar(ToArrow(type), Unwrap(unscaled.Rescale(scale, type.scale))));
}

// Throws kInvalid with the end of the sentence "column c ...".
class ColumnReader {
 public:
  explicit ColumnReader(ForeignSchema& schema) : schema_(schema) {}

  Field Read(const json& source, size_t depth = 1) {
    Field field{ShiftId(source.at("id"), kForeignIdShift), source.at("name"),
                ReadType(source.at("type"), depth), source.value("required", false)};
    if (const json value = source.value("initial-default", json()); !value.is_null()) {
      if (field.type.nested()) throw Error(ErrorKind::kInvalid, "has a nested default value");
      schema_.defaults[field.id] = ScalarFromJson(field.type, value);
    }
    return field;
  }

 private:
  Type ReadType(const json& source, size_t depth) {
    if (depth > kMaxNesting) {
      throw Error(ErrorKind::kInvalid, "nests more than {} levels deep", kMaxNesting);
    }
    if (source.is_string()) return ReadPrimitive(source.get<std::string>());
    if (source.at("type") == "struct") return ReadStruct(source.at("fields"), depth);
    Type type{.kind = source.at("type") == "list" ? TypeKind::kList : TypeKind::kMap};
    for (const std::string name : {"element", "key", "value"}) {
      if ((name == "element") != (type.kind == TypeKind::kList)) continue;
      type.children.push_back({ShiftId(source.at(name + "-id"), kForeignIdShift), name,
                               ReadType(source.at(name), depth + 1),
                               source.value(name + "-required", name == "key")});
    }
    return type;
  }

  Type ReadStruct(const json& fields, size_t depth) {
    Type type{.kind = TypeKind::kStruct};
    std::set<std::string> names;
    for (const json& field : fields) {
      type.children.push_back(Read(field, depth + 1));
      if (names.insert(FoldCase(type.children.back().name)).second) continue;
      throw Error(ErrorKind::kInvalid, "has fields whose names differ only in letter case");
    }
    if (names.empty()) throw Error(ErrorKind::kInvalid, "has a struct with no fields");
    return type;
  }

  Type ReadPrimitive(std::string name) {
    using enum TypeKind;
    static const std::map<std::string, TypeKind> kKinds = {
        {"boolean", kBoolean}, {"int", kInt},   {"long", kLong},     {"float", kFloat},
        {"double", kDouble},   {"date", kDate}, {"time", kTime},     {"timestamp", kTimestamp},
        {"string", kString},   {"uuid", kUuid}, {"binary", kBinary}, {"timestamptz", kTimestampTz}};
    if (const auto found = kKinds.find(name); found != kKinds.end()) return {found->second};
    if (name.starts_with("fixed[")) {
      schema_.has_fixed = true;
      return {kBinary};
    }
    std::erase(name, ' ');
    if (constexpr std::string_view kStart = "decimal("; name.starts_with(kStart)) {
      const std::string numbers = name.substr(kStart.size(), name.size() - kStart.size() - 1);
      const size_t comma = numbers.find(',');
      const int64_t precision = ParseInteger(numbers.substr(0, comma)).value_or(0);
      const int64_t scale = ParseInteger(numbers.substr(comma + 1)).value_or(-1);
      if (precision >= 1 && precision <= 38 && scale >= 0 && scale <= precision) {
        return {kDecimal, static_cast<int>(precision), static_cast<int>(scale)};
      }
    }
    throw Error(ErrorKind::kInvalid, "has the type {:.60}", name);
  }

  ForeignSchema& schema_;
};

std::vector<NameMapping> ReadMappings(const json& list, size_t depth) {
  std::vector<NameMapping> mappings;
  for (const json& source : list) {
    NameMapping& mapping = mappings.emplace_back();
    mapping.names = source.at("names").get<std::vector<std::string>>();
    if (const auto id = source.find("field-id"); id != source.end() && id->is_number()) {
      mapping.id = id->get<int32_t>();
    }
    if (source.contains("fields") && depth < kMaxNesting) {
      mapping.fields = ReadMappings(source.at("fields"), depth + 1);
    }
  }
  return mappings;
}

// A malformed one is as good as none: only a file that needs it fails.
std::shared_ptr<const NameMapping> NameMappingOf(const Properties& properties) {
  const auto text = properties.find("schema.name-mapping.default");
  if (text == properties.end()) return nullptr;
  try {
    return std::make_shared<const NameMapping>(
        NameMapping{.fields = ReadMappings(json::parse(text->second), 1)});
  } catch (const json::exception&) {
    return nullptr;
  }
}

PartitionSpec ReadForeignSpec(const json& source) {
  PartitionSpec spec;
  for (const json& field : source.at("fields")) {
    PartitionField& read = spec.emplace_back(PartitionField{.transform = "void"});
    try {
      read.source = ShiftId(field.at("source-id"), kForeignIdShift);
      read.transform = Transform::Parse(field.at("transform").get<std::string>()).ToString();
    } catch (const std::exception&) {
      continue;  // The specification has readers ignore it.
    }
  }
  return spec;
}

std::optional<Field> FindPath(const std::vector<Field>& fields, FieldId id) {
  for (const Field& field : fields) {
    if (field.id == id) return field;
    if (field.type.kind != TypeKind::kStruct) continue;
    if (std::optional<Field> inner = FindPath(field.type.children, id)) {
      return Field{field.id, field.name, {.kind = TypeKind::kStruct, .children = {*inner}}};
    }
  }
  return std::nullopt;
}

}  // namespace

FieldId ShiftId(int32_t id, int32_t shift) {
  return FieldId(id > kLastUnreservedId ? id : id + shift);
}

std::vector<Field> ShiftIds(std::vector<Field> fields, int32_t shift) {
  for (Field& field : fields) {
    field.id = ShiftId(field.id.value(), shift);
    field.type.children = ShiftIds(std::move(field.type.children), shift);
  }
  return fields;
}

const NameMapping* NameMapping::Find(std::string_view name) const {
  const auto found = std::ranges::find_if(
      fields, [&](const NameMapping& field) { return std::ranges::count(field.names, name) > 0; });
  return found == fields.end() ? nullptr : &*found;
}

ForeignSchema ForeignSchema::Of(const TableMetadata& table) {
  ForeignSchema schema{.name_mapping = NameMappingOf(table.properties)};
  for (const auto& [id, spec] : table.partition_specs) {
    schema.specs[id] = std::make_shared<const PartitionSpec>(ReadForeignSpec(*spec));
  }
  std::set<std::string> names;
  for (const json& source : table.current_schema().at("fields")) {
    const auto leave_out = [&](std::string_view why) {
      schema.problem = fmt::format("column {} {}", source.value("name", json()).dump(), why);
    };
    try {
      Field column = ColumnReader(schema).Read(source);
      if (!names.insert(FoldCase(column.name)).second) {
        throw Error(ErrorKind::kInvalid, "differs from another only in letter case");
      }
      schema.columns.push_back(std::move(column));
    } catch (const Error& error) {
      leave_out(error.kind() == ErrorKind::kInvalid ? error.what() : "has a malformed default");
    } catch (const json::exception&) {
      leave_out("is malformed");
    }
  }
  return schema;
}

FieldValues ForeignSchema::ValuesFor(const ForeignPartition& partition) const {
  FieldValues values = defaults;
  const auto found = specs.find(partition.spec_id);
  if (found == specs.end()) return values;
  const PartitionSpec& spec = *found->second;
  for (size_t i = 0; i < std::min(spec.size(), partition.values.size()); ++i) {
    if (spec[i].transform != "identity") continue;
    VisitFields(columns, [&](const Field& field) {
      if (field.id != spec[i].source || field.type.nested()) return;
      values[field.id] = partition.values[i] ? ScalarFromBytes(field.type, *partition.values[i])
                                             : arrow::MakeNullScalar(ToArrow(field.type));
    });
  }
  return values;
}

DataFile ForeignSchema::Describe(const ForeignEntry& entry) const {
  DataFile file = entry.file;
  for (ColumnStats& column : file.columns) column.id = ShiftId(column.id.value(), kForeignIdShift);
  const auto found = specs.find(entry.partition.spec_id);
  if (found == specs.end() || found->second->size() != entry.partition.values.size()) return file;
  file.spec_id = found->first;
  file.spec = found->second;
  for (const PartitionField& field : *file.spec) {
    const auto& value =
        file.partition.emplace_back(entry.partition.SingleValue(file.partition.size()));
    if (field.transform != "identity" || file.StatsOf(field.source) != nullptr) continue;
    file.columns.push_back({.id = field.source, .lower_bound = value, .upper_bound = value});
  }
  return file;
}

Field PathToField(const TableMetadata& table, int32_t id) {
  TableMetadata earlier = table;
  for (auto schema = table.schemas.rbegin();; ++schema) {
    const auto path = FindPath(ForeignSchema::Of(earlier).columns, ShiftId(id, kForeignIdShift));
    if (path) return *path;
    if (schema == table.schemas.rend()) break;
    earlier.current_schema_id = schema->first;
  }
  throw Error(ErrorKind::kInvalid, "the table has no field {} that Weir can read", id);
}

}  // namespace weir::iceberg
