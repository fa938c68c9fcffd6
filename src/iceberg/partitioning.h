// A partition spec applied to a schema: the fields that Iceberg's metadata names, and the partition
// of each row.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "iceberg/data_file.h"
#include "iceberg/partition_spec.h"
#include "iceberg/transform.h"
#include "schema/arrow_types.h"

namespace weir::iceberg {

class Partitioning {
 public:
  // Partition fields have ids of their own, which start after this one.
  static constexpr int32_t kBaseFieldId = 999;

  struct BoundField {
    int32_t id = 0;

    // Engines refuse a name that is another column's, so it may change when the schema does.
    std::string name;

    FieldId source;
    int source_index = 0;  // In Schema::fields().
    Type source_type;
    Transform transform;
    Type type;
  };

  // The rows of a batch, by partition.
  struct Groups {
    std::vector<PartitionTuple> partitions;
    std::vector<int32_t> of_row;  // Places in `partitions`.
  };

  // Throws as CheckPartitionSpec() does.
  Partitioning(const PartitionSpec& spec, const Schema& schema, int32_t spec_id = 0);

  int32_t spec_id() const { return spec_id_; }

  const std::vector<BoundField>& fields() const { return fields_; }

  // `rows` has the schema's Arrow form.
  Groups Group(const arrow::RecordBatch& rows) const;

  // The array of fields, as the specification writes it.
  nlohmann::json ToJson() const;
  static PartitionSpec SpecFromJson(const nlohmann::json& fields);

 private:
  void Bind(const PartitionField& field, const Schema& schema);
  std::string FreeName(std::string name, const Field& source, const Transform& transform,
                       const Schema& schema) const;

  int32_t spec_id_;
  std::vector<BoundField> fields_;
};

// Makes `spec` the current one. It gets its old id if the table has had it, and so does each field.
void Evolve(PartitionSpecs& specs, PartitionSpec spec, const Schema& schema);

int32_t LastFieldId(const PartitionSpecs& specs);

}  // namespace weir::iceberg
