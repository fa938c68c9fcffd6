#include "iceberg/foreign/parquet.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>

#include <algorithm>
#include <set>

#include "base/units.h"
#include "base/unwrap.h"
#include "iceberg/parquet_io.h"

namespace weir::iceberg {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using DataTypePtr = std::shared_ptr<arrow::DataType>;

constexpr int64_t kForeignBatchRows = 8192;
constexpr int64_t kForeignBatchBytes = 4_MiB;

bool HoldsBytes(const arrow::DataType& type) {
  return arrow::is_base_binary_like(type.id()) || arrow::is_binary_view_like(type.id()) ||
         type.id() == arrow::Type::FIXED_SIZE_BINARY;
}

// The promotions of the specification, and the ways in which writers spell one type.
bool MayBecome(const arrow::DataType& from, const arrow::DataType& to) {
  const auto both = [&](bool (*is)(arrow::Type::type)) { return is(from.id()) && is(to.id()); };
  return from.id() == to.id() || both(arrow::is_integer) || both(arrow::is_floating) ||
         both(arrow::is_decimal) || both(arrow::is_time) || (HoldsBytes(from) && HoldsBytes(to)) ||
         (from.id() == arrow::Type::DATE32 && to.id() == arrow::Type::TIMESTAMP);
}

// PyArrow notes in a file how its columns were held in memory, and libparquet gives them back so.
ArrayPtr InPlainForm(ArrayPtr values) {
  const DataTypePtr type = values->type();
  switch (type->id()) {
    case arrow::Type::EXTENSION:
      return InPlainForm(static_cast<const arrow::ExtensionArray&>(*values).storage());
    case arrow::Type::DICTIONARY:
      return Unwrap(arrow::compute::Cast(
          *values, static_cast<const arrow::DictionaryType&>(*type).value_type()));
    case arrow::Type::LARGE_LIST:
    case arrow::Type::FIXED_SIZE_LIST:
      return Unwrap(arrow::compute::Cast(*values, arrow::list(type->field(0))));
    default:
      return values;
  }
}

class Adapter {
 public:
  explicit Adapter(const ReadRules& rules) : rules_(rules) {}

  // The place of `wanted` among `stored`, or -1.
  int Find(const arrow::FieldVector& stored, const NameMapping* names,
           const arrow::Field& wanted) const {
    const std::optional<FieldId> id = FieldIdOf(wanted);
    for (int i = 0; i < std::ssize(stored); ++i) {
      if (IdOf(*stored[i], names) == id) return i;
    }
    return -1;
  }

  arrow::ArrayDataVector AdaptFields(const arrow::FieldVector& stored,
                                     const arrow::ArrayDataVector& values, int64_t length,
                                     const NameMapping* names,
                                     const arrow::FieldVector& wanted) const {
    arrow::ArrayDataVector adapted;
    for (const auto& field : wanted) {
      const int place = Find(stored, names, *field);
      adapted.push_back(place < 0
                            ? Missing(*field, length)
                            : Adapt(values[place], Inner(names, stored[place]->name()), *field));
    }
    return adapted;
  }

 private:
  static const NameMapping* Inner(const NameMapping* names, std::string_view name) {
    return names != nullptr ? names->Find(name) : nullptr;
  }

  std::optional<FieldId> IdOf(const arrow::Field& stored, const NameMapping* names) const {
    if (const auto id = FieldIdOf(stored)) return ShiftId(id->value(), rules_.id_shift);
    const NameMapping* mapped = Inner(names, stored.name());
    if (mapped == nullptr || !mapped->id) return std::nullopt;
    return ShiftId(*mapped->id, rules_.id_shift);
  }

  std::shared_ptr<arrow::ArrayData> Missing(const arrow::Field& wanted, int64_t length) const {
    const auto value = rules_.missing_values.find(FieldIdOf(wanted).value());
    return Unwrap(value == rules_.missing_values.end()
                      ? arrow::MakeArrayOfNull(wanted.type(), length)
                      : arrow::MakeArrayFromScalar(*value->second, length))
        ->data();
  }

  std::shared_ptr<arrow::ArrayData> Adapt(const std::shared_ptr<arrow::ArrayData>& stored,
                                          const NameMapping* names,
                                          const arrow::Field& wanted) const {
    const ArrayPtr values = InPlainForm(arrow::MakeArray(stored));
    const DataTypePtr& type = wanted.type();
    if (values->type_id() == arrow::Type::NA) {
      return Unwrap(arrow::MakeArrayOfNull(type, values->length()))->data();
    }
    if (!MayBecome(*values->type(), *type)) {
      throw Error(ErrorKind::kCorrupt, "{} is stored as {}, but its type is {}", wanted.name(),
                  values->type()->ToString(), type->ToString());
    }
    if (type->num_fields() == 0) {
      auto options = arrow::compute::CastOptions::Safe();
      options.allow_time_truncate = true;
      return Unwrap(arrow::compute::Cast(*values, type, options))->data();
    }
    return AdaptNested(values->data()->Copy(), names, type);
  }

  std::shared_ptr<arrow::ArrayData> AdaptNested(std::shared_ptr<arrow::ArrayData> values,
                                                const NameMapping* names,
                                                const DataTypePtr& type) const {
    arrow::ArrayDataVector& children = values->child_data;
    if (type->id() == arrow::Type::STRUCT) {
      children = AdaptFields(values->type->fields(), children, values->offset + values->length,
                             names, type->fields());
    } else if (type->id() == arrow::Type::LIST) {
      children[0] = Adapt(children[0], Inner(names, "element"), *type->field(0));
    } else {
      children[0] = children[0]->Copy();
      children[0]->type = type->field(0)->type();
      for (int i = 0; const char* name : {"key", "value"}) {
        auto& half = children[0]->child_data[i];
        half = Adapt(half, Inner(names, name), *children[0]->type->field(i++));
      }
    }
    values->type = type;
    return values;
  }

  const ReadRules& rules_;
};

void AddLeafColumns(const parquet::arrow::SchemaField& field, std::set<int>& columns) {
  if (field.is_leaf()) columns.insert(field.column_index);
  for (const auto& child : field.children) AddLeafColumns(child, columns);
}

// False if one has no id. A map's entries need none.
bool CollectStoredIds(const arrow::FieldVector& fields, int32_t shift, std::set<FieldId>& ids) {
  return std::ranges::all_of(fields, [&](const auto& field) {
    const std::optional<FieldId> id = FieldIdOf(*field);
    if (id) ids.insert(ShiftId(id->value(), shift));
    const arrow::DataType& type = *field->type();
    const bool is_map = type.id() == arrow::Type::MAP;
    return id && CollectStoredIds((is_map ? *type.field(0)->type() : type).fields(), shift, ids);
  });
}

void RequireConsistentCounts(const parquet::FileMetaData& footer) {
  int64_t left = footer.num_rows();
  for (int i = 0; i < footer.num_row_groups() && left >= 0; ++i) {
    const int64_t rows = footer.RowGroup(i)->num_rows();
    left = rows < 0 ? -1 : left - rows;
  }
  if (left != 0) throw Error(ErrorKind::kCorrupt, "its row groups do not add up to its rows");
}

std::shared_ptr<const ReadableFile> OpenNamedFile(FileSystem& files, const std::string& location) {
  try {
    return files.OpenForRead(ToPath(location));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    throw Error(ErrorKind::kCorrupt, "a file of the table is missing: {}", location);
  }
}

}  // namespace

class ForeignParquet::Impl {
 public:
  Impl(FileSystem& files, const std::string& location, ReadRules rules)
      : rules_(std::move(rules)),
        input_(std::make_shared<InputFile>(OpenNamedFile(files, location), ToPath(location))) {
    input_->Guard([&] {
      parquet::ReaderProperties properties;
      properties.set_page_checksum_verification(true);
      properties.enable_buffered_stream();
      properties.set_buffer_size(128_KiB);
      parquet::ArrowReaderProperties as_arrow(/*use_threads=*/false);
      as_arrow.set_pre_buffer(false);
      as_arrow.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
      reader_ = Unwrap(parquet::arrow::FileReader::Make(
          arrow::default_memory_pool(), parquet::ParquetFileReader::Open(input_, properties),
          as_arrow));
      footer_ = reader_->parquet_reader()->metadata();
      Unwrap(reader_->GetSchema(&stored_));
      RequireConsistentCounts(*footer_);
      const auto has_id = [](const auto& field) { return FieldIdOf(*field).has_value(); };
      if (!rules_.name_mapping && std::ranges::none_of(stored_->fields(), has_id)) {
        throw Error(ErrorKind::kCorrupt, "it has no field ids, and the table has no name mapping");
      }
    });
  }

  int64_t row_count() const { return footer_->num_rows(); }
  const arrow::Schema& stored() const { return *stored_; }

  bool IsSelfContained() const {
    std::set<FieldId> ids;
    return CollectStoredIds(stored_->fields(), rules_.id_shift, ids) &&
           std::ranges::all_of(rules_.missing_values,
                               [&](const auto& value) { return ids.contains(value.first); });
  }

  void Select(std::shared_ptr<arrow::Schema> wanted) {
    wanted_ = std::move(wanted);
    std::set<int> columns;
    for (const auto& field : wanted_->fields()) {
      const int place = adapter_.Find(stored_->fields(), rules_.name_mapping.get(), *field);
      if (place >= 0) AddLeafColumns(reader_->manifest().schema_fields.at(place), columns);
    }
    columns_.assign(columns.begin(), columns.end());
  }

  int64_t position() const { return end_of_row_group_ - rows_left_; }

  // Leaves out the row groups that end at or before `position`.
  void SkipTo(int64_t position) {
    if (position < end_of_row_group_) return;
    rows_left_ = 0;
    for (; next_row_group_ < footer_->num_row_groups(); ++next_row_group_) {
      const int64_t end = end_of_row_group_ + footer_->RowGroup(next_row_group_)->num_rows();
      if (position < end) return;
      end_of_row_group_ = end;
    }
  }

  Batch Next() {
    Batch rows;
    input_->Guard([&] {
      while (rows_left_ == 0 && next_row_group_ < footer_->num_row_groups())
        Open(next_row_group_++);
      if (rows_left_ == 0) return;
      rows = Unwrap(batches_->Next());
      if (!rows) throw Error(ErrorKind::kCorrupt, "a row group lacks {} rows", rows_left_);
      Unwrap(rows->ValidateFull());
      rows_left_ -= rows->num_rows();
      rows = arrow::RecordBatch::Make(
          wanted_, rows->num_rows(),
          adapter_.AdaptFields(rows->schema()->fields(), rows->column_data(), rows->num_rows(),
                               rules_.name_mapping.get(), wanted_->fields()));
    });
    return rows;
  }

 private:
  void Open(int index) {
    const auto row_group = footer_->RowGroup(index);
    rows_left_ = row_group->num_rows();
    end_of_row_group_ += rows_left_;
    if (rows_left_ == 0) return;
    const int64_t row_bytes = std::max<int64_t>(row_group->total_byte_size() / rows_left_, 1);
    reader_->set_batch_size(
        std::clamp<int64_t>(kForeignBatchBytes / row_bytes, 1, kForeignBatchRows));
    batches_ = Unwrap(reader_->GetRecordBatchReader({index}, columns_));
  }

  const ReadRules rules_;
  const Adapter adapter_{rules_};
  std::shared_ptr<InputFile> input_;
  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::shared_ptr<parquet::FileMetaData> footer_;
  std::shared_ptr<arrow::Schema> stored_;

  std::shared_ptr<arrow::Schema> wanted_;
  std::vector<int> columns_;
  int next_row_group_ = 0;
  int64_t end_of_row_group_ = 0;
  int64_t rows_left_ = 0;  // In the open row group.
  std::unique_ptr<arrow::RecordBatchReader> batches_;
};

ForeignParquet::ForeignParquet(FileSystem& files, const std::string& location, ReadRules rules)
    : impl_(std::make_shared<Impl>(files, location, std::move(rules))) {}

int64_t ForeignParquet::row_count() const { return impl_->row_count(); }
const arrow::Schema& ForeignParquet::stored() const { return impl_->stored(); }
bool ForeignParquet::IsSelfContained() const { return impl_->IsSelfContained(); }

BatchStream ForeignParquet::Read(std::shared_ptr<arrow::Schema> wanted) {
  impl_->Select(std::move(wanted));
  return [impl = impl_] { return impl->Next(); };
}

BatchStream ForeignParquet::Read(std::shared_ptr<arrow::Schema> wanted,
                                 std::shared_ptr<const std::vector<int64_t>> positions) {
  impl_->Select(std::move(wanted));
  const auto start = positions->begin();
  return [impl = impl_, next = start, positions = std::move(positions)]() mutable -> Batch {
    std::vector<int64_t> indexes;
    while (next != positions->end()) {
      impl->SkipTo(*next);
      const int64_t first = impl->position();
      const Batch rows = impl->Next();
      if (!rows)
        throw Error(ErrorKind::kCorrupt, "a data file has fewer rows than its manifest says");
      for (; next != positions->end() && *next < impl->position(); ++next) {
        indexes.push_back(*next - first);
      }
      if (indexes.empty()) continue;
      const arrow::Int64Array wrapped(std::ssize(indexes), arrow::Buffer::Wrap(indexes));
      return Unwrap(arrow::compute::Take(rows, wrapped.data())).record_batch();
    }
    return nullptr;
  };
}

}  // namespace weir::iceberg
