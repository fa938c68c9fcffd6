// Reads Avro values that have no frame, as the blocks of a container file hold them, into the
// columns that a topic of such records would get.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "schema/arrow_types.h"
#include "schema/schema.h"

namespace weir::codec {

// Its methods throw kInvalid, naming the fault. Not thread-safe.
class AvroRows {
 public:
  // With `declared` columns, fields that have none are skipped.
  AvroRows(std::string_view schema_json, SchemaPtr declared);
  ~AvroRows();

  SchemaPtr schema() const;

  // `block` is exactly `count` values. If it throws, the rows before the bad one are kept.
  void Add(std::string_view block, int64_t count);

  // The user's columns of the rows added since the last call.
  Batch Finish();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace weir::codec
