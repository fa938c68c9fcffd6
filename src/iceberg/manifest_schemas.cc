#include "iceberg/manifest_schemas.h"

#include <vector>

#include "iceberg/avro_types.h"

namespace weir::iceberg {

std::string ManifestSchema(PartitionFields partition_fields) {
  using namespace avro_types;
  std::vector<std::string> partition;
  for (const auto& field : partition_fields) {
    partition.push_back(Optional(field.id, AvroName(field), AvroType(field)));
  }
  const std::string data_file =
      Record("r2", {Required(134, "content", kAvroInt), Required(100, "file_path", kAvroString),
                    Required(101, "file_format", kAvroString),
                    Required(102, "partition", Record("r102", partition)),
                    Required(103, "record_count", kAvroLong),
                    Required(104, "file_size_in_bytes", kAvroLong),
                    Optional(108, "column_sizes", MapById(117, kAvroLong)),
                    Optional(109, "value_counts", MapById(119, kAvroLong)),
                    Optional(110, "null_value_counts", MapById(121, kAvroLong)),
                    Optional(137, "nan_value_counts", MapById(138, kAvroLong)),
                    Optional(125, "lower_bounds", MapById(126, kAvroBytes)),
                    Optional(128, "upper_bounds", MapById(129, kAvroBytes)),
                    Optional(132, "split_offsets", List(133, kAvroLong)),
                    Optional(143, "referenced_data_file", kAvroString)});
  return Record(
      "manifest_entry",
      {Required(0, "status", kAvroInt), Optional(1, "snapshot_id", kAvroLong),
       Optional(3, "sequence_number", kAvroLong), Optional(4, "file_sequence_number", kAvroLong),
       Required(2, "data_file", data_file)});
}

const std::string& ManifestListSchema() {
  static const std::string kSchema = [] {
    using namespace avro_types;
    const std::string summary = Record(
        "r508",
        {Required(509, "contains_null", kAvroBoolean), Optional(518, "contains_nan", kAvroBoolean),
         Optional(510, "lower_bound", kAvroBytes), Optional(511, "upper_bound", kAvroBytes)});
    return Record(
        "manifest_file",
        {Required(500, "manifest_path", kAvroString), Required(501, "manifest_length", kAvroLong),
         Required(502, "partition_spec_id", kAvroInt), Required(517, "content", kAvroInt),
         Required(515, "sequence_number", kAvroLong),
         Required(516, "min_sequence_number", kAvroLong),
         Required(503, "added_snapshot_id", kAvroLong),
         Required(504, "added_files_count", kAvroInt),
         Required(505, "existing_files_count", kAvroInt),
         Required(506, "deleted_files_count", kAvroInt),
         Required(512, "added_rows_count", kAvroLong),
         Required(513, "existing_rows_count", kAvroLong),
         Required(514, "deleted_rows_count", kAvroLong),
         Optional(507, "partitions", List(508, summary))});
  }();
  return kSchema;
}

}  // namespace weir::iceberg
