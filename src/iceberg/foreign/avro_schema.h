// The Avro schema that another engine wrote a manifest with, as a guide to its bytes.
//
// Engines order, name and leave out fields as they like, so readers go by field id. All methods
// throw kInvalid.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "iceberg/avro.h"

namespace weir::iceberg {

struct AvroNode {
  enum class Kind {
    kNull,
    kBoolean,
    kInt,  // An enum too.
    kLong,
    kFloat,
    kDouble,
    kBytes,  // A string too.
    kFixed,
    kRecord,
    kArray,
    kMap,
    kUnion,
  };

  struct Child {
    int32_t field_id = -1;
    std::shared_ptr<const AvroNode> node;
  };

  Kind kind = Kind::kNull;
  std::string logical_type;
  size_t size = 0;  // Of a kFixed.

  // A record's fields, a union's branches, or the item of an array or map.
  std::vector<Child> children;

  // Of a record that is a file's partition: its schema as it was written.
  std::string json;

  int height = 1;
  bool takes_bytes = true;

  static std::shared_ptr<const AvroNode> Parse(std::string_view text);

  // The type of the value that follows. For a union this reads the branch.
  const AvroNode& Resolve(AvroReader& in) const;

  // These are for a resolved type.
  int64_t ReadInteger(AvroReader& in) const;
  std::string_view ReadBytes(AvroReader& in) const;
  void Skip(AvroReader& in) const;

  // Calls `read(field_id, type)` for each field that is not null. It returns false, having read
  // nothing, for a field that it does not know.
  template <typename Read>
  void ReadFields(AvroReader& in, const Read& read) const {
    Require(Kind::kRecord);
    for (const Child& field : children) {
      const AvroNode& type = field.node->Resolve(in);
      if (type.kind != Kind::kNull && !read(field.field_id, type)) type.Skip(in);
    }
  }

  // Calls `read(type)` for each item.
  template <typename Read>
  void ReadItems(AvroReader& in, const Read& read) const {
    Require(Kind::kArray);
    in.Array([&] { read(children[0].node->Resolve(in)); });
  }

  void Require(Kind wanted) const;
};

}  // namespace weir::iceberg
