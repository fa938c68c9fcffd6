#include "schema/arrow_types.h"

#include <arrow/api.h>

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "base/unwrap.h"

namespace weir {
namespace {

constexpr std::string_view kFieldIdKey = "PARQUET:field_id";

arrow::ArrayDataVector ProjectFields(const arrow::FieldVector& from,
                                     const arrow::ArrayDataVector& values, int64_t length,
                                     const arrow::FieldVector& to);

template <typename Narrow, typename Wide>
std::shared_ptr<arrow::ArrayData> Promote(const arrow::ArrayData& values,
                                          const std::shared_ptr<arrow::DataType>& type) {
  // The offset stays, since the bitmap is shared.
  std::vector<Wide> wide(values.offset + values.length);
  std::copy_n(values.GetValues<Narrow>(1), values.length, wide.begin() + values.offset);
  auto promoted = values.Copy();
  promoted->type = type;
  promoted->buffers[1] = arrow::Buffer::FromVector(std::move(wide));
  return promoted;
}

std::shared_ptr<arrow::ArrayData> ProjectValues(const arrow::ArrayData& values,
                                                const std::shared_ptr<arrow::DataType>& type) {
  if (values.type->id() == arrow::Type::INT32 && type->id() == arrow::Type::INT64) {
    return Promote<int32_t, int64_t>(values, type);
  }
  if (values.type->id() == arrow::Type::FLOAT && type->id() == arrow::Type::DOUBLE) {
    return Promote<float, double>(values, type);
  }
  if (values.type->id() != type->id()) {
    throw Error(ErrorKind::kCorrupt, "a field is stored as {}, but its type is {}",
                values.type->ToString(), type->ToString());
  }
  auto projected = values.Copy();
  projected->type = type;
  if (type->id() == arrow::Type::STRUCT) {
    // A struct's offset applies to its children too.
    projected->child_data = ProjectFields(values.type->fields(), values.child_data,
                                          values.offset + values.length, type->fields());
  } else if (type->num_fields() == 1) {
    projected->child_data = {ProjectValues(*values.child_data[0], type->field(0)->type())};
  }
  return projected;
}

arrow::ArrayDataVector ProjectFields(const arrow::FieldVector& from,
                                     const arrow::ArrayDataVector& values, int64_t length,
                                     const arrow::FieldVector& to) {
  std::unordered_map<FieldId, size_t> index_of;
  for (size_t i = 0; i < from.size(); ++i) {
    if (const auto id = FieldIdOf(*from[i])) index_of[*id] = i;
  }
  arrow::ArrayDataVector projected;
  for (const auto& field : to) {
    const auto found = index_of.find(FieldIdOf(*field).value());
    projected.push_back(found == index_of.end()
                            ? Unwrap(arrow::MakeArrayOfNull(field->type(), length))->data()
                            : ProjectValues(*values[found->second], field->type()));
  }
  return projected;
}

}  // namespace

std::shared_ptr<arrow::DataType> ToArrow(const Type& type) {
  switch (type.kind) {
    case TypeKind::kBoolean:
      return arrow::boolean();
    case TypeKind::kInt:
      return arrow::int32();
    case TypeKind::kLong:
      return arrow::int64();
    case TypeKind::kFloat:
      return arrow::float32();
    case TypeKind::kDouble:
      return arrow::float64();
    case TypeKind::kDecimal:
      return arrow::decimal128(type.precision, type.scale);
    case TypeKind::kDate:
      return arrow::date32();
    case TypeKind::kTime:
      return arrow::time64(arrow::TimeUnit::MICRO);
    case TypeKind::kTimestamp:
      return arrow::timestamp(arrow::TimeUnit::MICRO);
    case TypeKind::kTimestampTz:
      return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
    case TypeKind::kString:
      return arrow::utf8();
    case TypeKind::kUuid:
      return arrow::fixed_size_binary(16);
    case TypeKind::kBinary:
      return arrow::binary();
    case TypeKind::kStruct:
      return arrow::struct_(ToArrow(type.children));
    case TypeKind::kList:
      return arrow::list(ToArrow(type.children.at(0)));
    case TypeKind::kMap:
      break;
  }
  return std::make_shared<arrow::MapType>(ToArrow(type.children.at(0))->WithNullable(false),
                                          ToArrow(type.children.at(1)));
}

std::shared_ptr<arrow::Field> ToArrow(const Field& field) {
  // Rows from one producer share a few residuals, each about as long as a record's keys.
  const bool residual = field.id == SystemField(SystemColumn::kResidual).id;
  return arrow::field(
      field.name,
      residual ? arrow::dictionary(arrow::int32(), arrow::binary()) : ToArrow(field.type),
      !field.required,
      arrow::key_value_metadata({std::string(kFieldIdKey)}, {std::to_string(field.id.value())}));
}

arrow::FieldVector ToArrow(const std::vector<Field>& fields) {
  arrow::FieldVector converted;
  for (const Field& field : fields) converted.push_back(ToArrow(field));
  return converted;
}

std::optional<FieldId> FieldIdOf(const arrow::Field& field) {
  const int index = field.metadata() ? field.metadata()->FindKey(kFieldIdKey) : -1;
  if (index < 0) return std::nullopt;
  const auto id = ParseInteger(field.metadata()->value(index));
  return id ? std::optional(FieldId(static_cast<int32_t>(*id))) : std::nullopt;
}

Batch Project(const arrow::RecordBatch& rows, const std::shared_ptr<arrow::Schema>& target) {
  return arrow::RecordBatch::Make(target, rows.num_rows(),
                                  rows.schema() == target
                                      ? rows.column_data()
                                      : ProjectFields(rows.schema()->fields(), rows.column_data(),
                                                      rows.num_rows(), target->fields()));
}

}  // namespace weir
