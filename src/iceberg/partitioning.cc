#include "iceberg/partitioning.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "iceberg/single_value.h"

namespace weir::iceberg {
namespace {

using Kind = Transform::Kind;

constexpr size_t kMaxPartitionFields = 16;
constexpr size_t kMaxPartitionSpecs = 100;

int32_t IdAt(const PartitionField& field, size_t place) {
  return field.id != 0 ? field.id : Partitioning::kBaseFieldId + 1 + static_cast<int32_t>(place);
}

// The name that Iceberg's own writers choose.
std::string UsualName(const Field& source, const Transform& transform) {
  if (transform.kind() == Kind::kIdentity) return source.name;
  return fmt::format("{}_{}", source.name,
                     transform.kind() == Kind::kTruncate ? "trunc" : transform.name());
}

// Gives `field` the id and name that it has in one of `specs`, if it is there.
bool AdoptIdentity(const PartitionSpecs& specs, PartitionField& field) {
  for (const auto& [id, spec] : specs.by_id) {
    const auto same = std::ranges::find(spec, field);
    if (same == spec.end()) continue;
    field.id = IdAt(*same, same - spec.begin());
    field.name = same->name;
    return true;
  }
  return false;
}

// In the single-value form. The view may point into `scratch`.
std::string_view ValueAt(const Type& type, const arrow::Array& column, int64_t row,
                         std::string& scratch) {
  if (type.kind == TypeKind::kString || type.kind == TypeKind::kBinary) {
    return static_cast<const arrow::BinaryArray&>(column).GetView(row);
  }
  if (type.kind == TypeKind::kBoolean) {
    return scratch.assign(1, static_cast<const arrow::BooleanArray&>(column).Value(row) ? 1 : 0);
  }
  const arrow::ArrayData& data = *column.data();
  const int width = data.type->byte_width();
  const std::string_view bytes(data.GetValues<char>(1, (data.offset + row) * width), width);
  if (type.kind != TypeKind::kDecimal) return bytes;
  return scratch = StoreDecimal(LoadNumber<Int128>(bytes));
}

bool AreAlike(const Transform& left, const Transform& right) {
  return left.kind() == right.kind() || (left.is_temporal() && right.is_temporal());
}

}  // namespace

void CheckPartitionSpec(const PartitionSpec& spec, const Schema& schema) {
  const Partitioning bound(spec, schema);
}

Partitioning::Partitioning(const PartitionSpec& spec, const Schema& schema, int32_t spec_id)
    : spec_id_(spec_id) {
  if (spec.size() > kMaxPartitionFields) {
    throw Error(ErrorKind::kInvalid, "a table may be partitioned by at most {} fields, not {}",
                kMaxPartitionFields, spec.size());
  }
  for (const PartitionField& field : spec) Bind(field, schema);
}

void Partitioning::Bind(const PartitionField& field, const Schema& schema) {
  const auto source = std::ranges::find(schema.fields(), field.source, &Field::id);
  if (source == schema.fields().end()) {
    throw Error(ErrorKind::kInvalid, "cannot partition by field {}: it is not one of the columns",
                field.source);
  }
  const auto refusal = [&](std::string_view reason) {
    return Error(ErrorKind::kInvalid, "cannot partition by column {}: {}", source->name, reason);
  };
  const Transform transform = [&] {
    try {
      return Transform::Parse(field.transform);
    } catch (const Error& error) {
      throw refusal(error.what());
    }
  }();
  if (source - schema.fields().begin() >= std::ssize(schema.columns()) &&
      source->id != SystemField(SystemColumn::kTimestamp).id) {
    throw refusal("of the system columns, only __timestamp can partition a table");
  }
  if (!transform.Accepts(source->type)) {
    throw refusal(fmt::format("{} does not take {}{}", transform.name(), ToSql(source->type),
                              source->type.kind == TypeKind::kUuid ? "; use bucket" : ""));
  }
  for (const BoundField& earlier : fields_) {
    if (earlier.source != field.source || !AreAlike(earlier.transform, transform)) continue;
    throw refusal(fmt::format("it has both {} and {}; keep one", earlier.transform.ToString(),
                              transform.ToString()));
  }
  fields_.push_back({.id = IdAt(field, fields_.size()),
                     .name = FreeName(field.name, *source, transform, schema),
                     .source = field.source,
                     .source_index = static_cast<int>(source - schema.fields().begin()),
                     .source_type = source->type,
                     .transform = transform,
                     .type = transform.ResultType(source->type)});
}

std::string Partitioning::FreeName(std::string name, const Field& source,
                                   const Transform& transform, const Schema& schema) const {
  if (name.empty()) name = UsualName(source, transform);
  if (transform.kind() == Kind::kIdentity && name == source.name) return name;
  const auto has_it = [&](const auto& other) { return FoldCase(other.name) == FoldCase(name); };
  while (std::ranges::any_of(schema.fields(), has_it) || std::ranges::any_of(fields_, has_it)) {
    name += '_';
  }
  return name;
}

Partitioning::Groups Partitioning::Group(const arrow::RecordBatch& rows) const {
  arrow::ArrayVector columns;
  for (const BoundField& field : fields_) columns.push_back(rows.column(field.source_index));

  Groups groups;
  groups.of_row.reserve(rows.num_rows());
  std::map<PartitionTuple, int32_t> places;
  PartitionTuple tuple(fields_.size());
  std::string scratch;
  int32_t place = 0;
  for (int64_t row = 0; row < rows.num_rows(); ++row) {
    for (size_t i = 0; i < fields_.size(); ++i) {
      const Type& type = fields_[i].source_type;
      tuple[i].reset();
      if (columns[i]->IsNull(row)) continue;
      tuple[i] = fields_[i].transform.Apply(type, ValueAt(type, *columns[i], row, scratch));
    }
    if (row == 0 || tuple != groups.partitions[place]) {
      const auto [found, is_new] = places.try_emplace(tuple, places.size());
      if (is_new) groups.partitions.push_back(tuple);
      place = found->second;
    }
    groups.of_row.push_back(place);
  }
  return groups;
}

nlohmann::json Partitioning::ToJson() const {
  auto described = nlohmann::json::array();
  for (const BoundField& field : fields_) {
    described.push_back({{"field-id", field.id},
                         {"name", field.name},
                         {"source-id", field.source.value()},
                         {"transform", field.transform.ToString()}});
  }
  return described;
}

PartitionSpec Partitioning::SpecFromJson(const nlohmann::json& fields) {
  PartitionSpec spec;
  for (const nlohmann::json& field : fields) {
    spec.push_back({FieldId(field.at("source-id").get<int32_t>()), field.at("transform"),
                    field.value("field-id", 0), field.value("name", "")});
  }
  return spec;
}

void Evolve(PartitionSpecs& specs, PartitionSpec spec, const Schema& schema) {
  const Partitioning bound(spec, schema);
  for (const auto& [id, known] : specs.by_id) {
    if (known != spec) continue;
    specs.current_id = id;
    return;
  }
  if (specs.by_id.size() >= kMaxPartitionSpecs) {
    throw Error(ErrorKind::kOverLimit, "a table may have at most {} partitionings in its life",
                kMaxPartitionSpecs);
  }
  int32_t last_id = LastFieldId(specs);
  for (size_t i = 0; i < spec.size(); ++i) {
    if (AdoptIdentity(specs, spec[i])) continue;
    spec[i].id = ++last_id;
    // Engines put the fields of all specs in one struct, so bucket[4] and bucket[8] must differ.
    const Partitioning::BoundField& field = bound.fields()[i];
    if (field.transform.parameter() == 0) continue;
    spec[i].name =
        fmt::format("{}_{}", UsualName(schema.fields()[field.source_index], field.transform),
                    field.transform.parameter());
  }
  specs.current_id = specs.by_id.rbegin()->first + 1;
  specs.by_id.emplace(specs.current_id, std::move(spec));
}

int32_t LastFieldId(const PartitionSpecs& specs) {
  int32_t last = Partitioning::kBaseFieldId;
  for (const auto& [id, spec] : specs.by_id) {
    for (size_t i = 0; i < spec.size(); ++i) last = std::max(last, IdAt(spec[i], i));
  }
  return last;
}

}  // namespace weir::iceberg
