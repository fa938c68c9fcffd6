// Turns what is known of a source into DuckDB's statistics, and asks each filter about them.
#include <duckdb/common/types/decimal.hpp>
#include <duckdb/storage/statistics/base_statistics.hpp>
#include <duckdb/storage/statistics/struct_stats.hpp>

#include <cstring>

#include "codec/utf8.h"
#include "sql/duck/piece.h"

namespace weir::sql::duck {
namespace {

using duckdb::BaseStatistics;

void SetRange(BaseStatistics& statistics, const Value& min, const Value& max) {
  duckdb::NumericStats::SetMin(statistics, min);
  duckdb::NumericStats::SetMax(statistics, max);
}

template <typename Number>
std::optional<Value> LittleEndian(const std::string& bytes) {
  if (bytes.size() != sizeof(Number)) return std::nullopt;
  Number number{};
  std::memcpy(&number, bytes.data(), sizeof(number));
  return Value::CreateValue(number);
}

std::optional<Value> BigEndianDecimal(const std::string& bytes, const LogicalType& type) {
  const uint8_t width = duckdb::DecimalType::GetWidth(type);
  if (bytes.empty() || bytes.size() > sizeof(int64_t) || width > duckdb::Decimal::MAX_WIDTH_INT64) {
    return std::nullopt;
  }
  uint64_t bits = (bytes[0] & 0x80) != 0 ? ~uint64_t{0} : 0;
  for (const char byte : bytes) bits = (bits << 8) | static_cast<uint8_t>(byte);
  return Value::DECIMAL(static_cast<int64_t>(bits), width, duckdb::DecimalType::GetScale(type));
}

// From Iceberg's single-value form. Nothing for a type whose bounds are not used.
std::optional<Value> NumericBound(const std::string& bytes, const LogicalType& type) {
  switch (type.id()) {
    case LogicalTypeId::TINYINT:
    case LogicalTypeId::SMALLINT:
    case LogicalTypeId::INTEGER: {
      std::optional<Value> bound = LittleEndian<int32_t>(bytes);
      return bound && bound->DefaultTryCastAs(type) ? bound : std::nullopt;
    }
    case LogicalTypeId::BIGINT:
      return LittleEndian<int64_t>(bytes);
    case LogicalTypeId::FLOAT:
      return LittleEndian<float>(bytes);
    case LogicalTypeId::DOUBLE:
      return LittleEndian<double>(bytes);
    case LogicalTypeId::DATE:
      return LittleEndian<duckdb::date_t>(bytes);
    case LogicalTypeId::TIMESTAMP:
      return LittleEndian<duckdb::timestamp_t>(bytes);
    case LogicalTypeId::TIMESTAMP_TZ:
      return LittleEndian<duckdb::timestamp_tz_t>(bytes);
    case LogicalTypeId::DECIMAL:
      return BigEndianDecimal(bytes, type);
    default:
      return std::nullopt;
  }
}

void AddBounds(BaseStatistics& statistics, const iceberg::ColumnStats& stats) {
  if (!stats.lower_bound || !stats.upper_bound) return;
  const LogicalType type = statistics.GetType();
  if (type.id() == LogicalTypeId::VARCHAR) {
    if (!codec::IsUtf8(*stats.lower_bound) || !codec::IsUtf8(*stats.upper_bound)) return;
    statistics = duckdb::StringStats::CreateEmpty(type);
    duckdb::StringStats::Update(statistics, *stats.lower_bound);
    duckdb::StringStats::Update(statistics, *stats.upper_bound);
    statistics.Set(duckdb::StatsInfo::CAN_HAVE_NULL_AND_VALID_VALUES);
    return;
  }
  // The bounds leave NaN out, and SQL sorts it above every number.
  if (type.IsFloating() && stats.nan_count != 0) return;
  const std::optional<Value> min = NumericBound(*stats.lower_bound, type);
  const std::optional<Value> max = NumericBound(*stats.upper_bound, type);
  if (min && max) SetRange(statistics, *min, *max);
}

void AddFileStatistics(BaseStatistics& statistics, const iceberg::DataFile& file,
                       const Field& field) {
  if (field.type.kind == TypeKind::kStruct) {
    for (size_t i = 0; i < field.type.children.size(); ++i) {
      AddFileStatistics(duckdb::StructStats::GetChildStats(statistics, i), file,
                        field.type.children[i]);
    }
    return;
  }
  const iceberg::ColumnStats* stats = field.type.nested() ? nullptr : file.StatsOf(field.id);
  if (stats == nullptr) return;
  AddBounds(statistics, *stats);
  if (stats->null_count == file.record_count) {
    statistics.Set(duckdb::StatsInfo::CANNOT_HAVE_VALID_VALUES);
  }
}

bool AddRowBounds(BaseStatistics& statistics, const table::RowBounds& bounds, FieldId id) {
  const auto add = [&](SystemColumn column, auto min, auto max) {
    if (id != SystemField(column).id) return false;
    SetRange(statistics, Value::CreateValue(min.value()), Value::CreateValue(max.value()));
    return true;
  };
  return add(SystemColumn::kPartition, bounds.min_partition, bounds.max_partition) ||
         add(SystemColumn::kOffset, bounds.min_offset, bounds.max_offset) ||
         add(SystemColumn::kVersion, bounds.min_version, bounds.max_version);
}

}  // namespace

bool MayMatch(const table::Source& source, std::span<const Slot> slots) {
  for (const Slot& slot : slots) {
    if (slot.filter == nullptr || slot.field == nullptr) continue;
    if (source.file == nullptr && slot.field->id > kLastSystemFieldId) continue;
    BaseStatistics statistics = BaseStatistics::CreateUnknown(slot.type);
    if (!AddRowBounds(statistics, source.bounds, slot.field->id) && source.file != nullptr) {
      AddFileStatistics(statistics, *source.file, *slot.field);
    }
    if (slot.filter->CheckStatistics(statistics) ==
        duckdb::FilterPropagateResult::FILTER_ALWAYS_FALSE) {
      return false;
    }
  }
  return true;
}

}  // namespace weir::sql::duck
