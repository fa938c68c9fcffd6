#include "table/files/arrangement.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "iceberg/bloom_filters.h"
#include "iceberg/transform.h"

namespace weir::table {
namespace {

using nlohmann::json;

constexpr const char* kArrangementKey = "table/arrangement";

json SpecsToJson(const iceberg::PartitionSpecs& specs) {
  json stored = json::array();
  for (const auto& [id, spec] : specs.by_id) {
    json& fields = stored.emplace_back(json::array());
    for (const iceberg::PartitionField& field : spec) {
      fields.push_back({{"source", field.source.value()},
                        {"transform", field.transform},
                        {"id", field.id},
                        {"name", field.name}});
    }
  }
  return stored;
}

iceberg::PartitionSpecs SpecsFromJson(const json& stored, const iceberg::PartitionSpec& current) {
  iceberg::PartitionSpecs specs;
  for (int32_t id = 0; id < std::ssize(stored); ++id) {
    iceberg::PartitionSpec& spec = specs.by_id[id];
    for (const json& field : stored[id]) {
      spec.push_back({FieldId(field.at("source").get<int32_t>()), field.at("transform"),
                      field.at("id"), field.at("name")});
    }
    if (spec == current) specs.current_id = id;
  }
  return specs;
}

auto IsNamed(std::string_view name) {
  return [folded = FoldCase(name)](const std::string& other) { return FoldCase(other) == folded; };
}

std::vector<int> PlacesOf(const std::vector<std::string>& names, const Schema& schema,
                          bool (*suits)(const Field&)) {
  std::vector<int> places;
  for (const std::string& name : names) {
    const auto field = std::ranges::find_if(schema.fields(), IsNamed(name), &Field::name);
    if (field == schema.fields().end() || !suits(*field)) continue;
    places.push_back(static_cast<int>(field - schema.fields().begin()));
  }
  return places;
}

std::set<FieldId> FilterableIds(const std::vector<std::string>& names, const Schema& schema) {
  const auto suits = [](const Field& field) { return iceberg::TakesBloomFilter(field.type); };
  std::set<FieldId> ids;
  for (const int place : PlacesOf(names, schema, suits)) ids.insert(schema.fields()[place].id);
  return ids;
}

}  // namespace

Arrangement Arrangement::Of(const TableDefinition& definition) {
  Arrangement arrangement;
  arrangement.specs.by_id[0] = definition.partition_by;
  if (definition.key) arrangement.key = definition.key->columns;
  const auto property = definition.properties.find(kArrangementKey);
  if (property == definition.properties.end()) return arrangement;
  try {
    const json stored = json::parse(property->second);
    if (stored.contains("partition-specs")) {
      arrangement.specs = SpecsFromJson(stored["partition-specs"], definition.partition_by);
    }
    arrangement.sort_by = {stored.at("sort-by"), stored.at("zorder")};
    if (stored.contains("bloom-filter")) {
      arrangement.bloom_filter = stored["bloom-filter"].get<std::vector<std::string>>();
    }
    if (stored.contains("daily-tags-micros")) {
      arrangement.daily_tags.emplace(stored["daily-tags-micros"].get<int64_t>());
    }
  } catch (const json::exception& error) {
    throw Error(ErrorKind::kCorrupt, "the stored arrangement of {} is damaged: {}", definition.name,
                error.what());
  }
  return arrangement;
}

void Arrangement::StoreIn(TableDefinition& definition) const {
  definition.partition_by = specs.current();
  json stored = {{"sort-by", sort_by.columns}, {"zorder", sort_by.zorder}};
  if (specs.by_id.size() > 1) stored["partition-specs"] = SpecsToJson(specs);
  if (bloom_filter) stored["bloom-filter"] = *bloom_filter;
  if (daily_tags) stored["daily-tags-micros"] = daily_tags->count();
  definition.properties[kArrangementKey] = stored.dump();
}

iceberg::PartitionSpecs Arrangement::SpecsFor(const Schema& schema) const {
  const auto lacks = [&](const iceberg::PartitionField& field) {
    return std::ranges::count(schema.fields(), field.source, &Field::id) == 0;
  };
  iceberg::PartitionSpecs usable = specs;
  std::erase_if(usable.by_id, [&](const auto& spec) {
    return spec.first != 0 && std::ranges::any_of(spec.second, lacks);
  });
  if (!usable.by_id.contains(usable.current_id)) usable.current_id = usable.by_id.rbegin()->first;
  return usable;
}

std::vector<int> Arrangement::SortColumns(const Schema& schema) const {
  return PlacesOf(sort_by.columns, schema, CanSortBy);
}

std::vector<FieldId> Arrangement::IcebergOrder(const Schema& schema) const {
  std::vector<FieldId> ids;
  if (sort_by.zorder) return ids;
  for (const int place : SortColumns(schema)) ids.push_back(schema.fields()[place].id);
  return ids;
}

std::set<FieldId> Arrangement::BloomColumns(const Schema& schema, Ordering ordering) const {
  if (bloom_filter) return FilterableIds(*bloom_filter, schema);
  if (ordering == Ordering::kAsTheyCame) return {};
  std::set<FieldId> ids = FilterableIds(key, schema);
  ids.merge(FilterableIds(sort_by.columns, schema));
  return ids;
}

std::string Arrangement::Label(const Schema& schema, Ordering ordering) const {
  std::string described;
  for (const int place : SortColumns(schema)) {
    described += fmt::format("{}{}", sort_by.zorder ? 'z' : 's', schema.fields()[place].id);
  }
  if (!described.empty() && ordering == Ordering::kAsTheyCame) return {};
  for (const FieldId id : BloomColumns(schema, Ordering::kAsTheyCame)) {
    described += fmt::format("b{}", id);
  }
  if (described.empty() && ordering != Ordering::kFreely) return {};
  return fmt::format("-{}{:08x}", ordering == Ordering::kFreely ? 'f' : 'w',
                     static_cast<uint32_t>(iceberg::BucketHash({TypeKind::kString}, described)));
}

bool CanSortBy(const Field& column) {
  return !column.type.nested() && column.id != SystemField(SystemColumn::kResidual).id;
}

std::set<FieldId> PartitionSources(const TableDefinition& definition) {
  std::set<FieldId> sources;
  const Arrangement arrangement = Arrangement::Of(definition);
  for (const auto& [id, spec] : arrangement.specs.by_id) {
    for (const iceberg::PartitionField& field : spec) sources.insert(field.source);
  }
  return sources;
}

void RenameArrangedColumn(TableDefinition& definition, std::string_view from, std::string_view to) {
  if (!definition.properties.contains(kArrangementKey)) return;
  Arrangement arrangement = Arrangement::Of(definition);
  std::ranges::replace_if(arrangement.sort_by.columns, IsNamed(from), std::string(to));
  if (arrangement.bloom_filter) {
    std::ranges::replace_if(*arrangement.bloom_filter, IsNamed(from), std::string(to));
  }
  arrangement.StoreIn(definition);
}

void RequireNotArrangedBy(const TableDefinition& definition, const Field& column) {
  if (PartitionSources(definition).contains(column.id)) {
    throw Error(ErrorKind::kInvalid, "{} is or was partitioned by {}, so that column must stay",
                definition.name, column.name);
  }
  const auto require_absent = [&](const std::vector<std::string>& names, std::string_view option) {
    if (std::ranges::none_of(names, IsNamed(column.name))) return;
    throw Error(ErrorKind::kInvalid, "the {} of {} names {}; change that first", option,
                definition.name, column.name);
  };
  const Arrangement arrangement = Arrangement::Of(definition);
  require_absent(arrangement.sort_by.columns, "sort_by");
  if (arrangement.bloom_filter) require_absent(*arrangement.bloom_filter, "bloom_filter");
}

}  // namespace weir::table
