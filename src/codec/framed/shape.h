// A producer's schema, in one form for Avro, Protobuf and JSON Schema: a graph of shapes.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "codec/schema_source.h"
#include "schema/schema.h"

namespace weir::codec {

// The three enums below are stored in residuals, so their numbers never change.

// How a scalar lies on the wire.
enum class Encoding : uint8_t {
  kVarint = 0,
  kZigZag = 1,
  kFixed32 = 2,
  kFixed64 = 3,
  kSized = 4,        // After its length as a varint.
  kZigZagSized = 5,  // After its length in Avro's form.
  kFixedSize = 6,
  kRest = 7,              // All that is left of the payload.
  kTimestampMessage = 8,  // A google.protobuf.Timestamp, as nanoseconds.
};

enum class Meaning : uint8_t {
  kBoolean = 0,
  kInt32 = 1,
  kInt64 = 2,
  kUint32 = 3,
  kUint64 = 4,
  kFloat = 5,
  kDouble = 6,
  kText = 7,
  kBytes = 8,
  kEnum = 9,
  kDecimal = 10,  // Big-endian two's complement.
  kTime = 11,     // Since midnight or the epoch.
};

// When Protobuf's writers put a field on the wire.
enum class Presence : uint8_t {
  kIfSet = 0,
  kUnlessZero = 1,
  kAlways = 2,  // The key and the value of a map's entry.
};

struct Scalar {
  struct Label {
    int32_t number = 0;
    std::string name;
  };

  Encoding encoding = Encoding::kVarint;
  Meaning meaning = Meaning::kBoolean;
  uint32_t size = 0;          // Of kFixedSize.
  int scale = 0;              // Digits after the point: of a decimal, or of a time in seconds.
  std::vector<Label> labels;  // Of an enum, by rising number.
};

struct Shape {
  enum class Kind {
    kNull,
    kScalar,
    kRecord,
    kList,     // Its one member is the element.
    kMap,      // Its members are the key and the value.
    kUnion,    // Avro's.
    kWrapper,  // Stands for its one member: a Protobuf wrapper, or a JSON Schema's reference.
    kAny,      // Any JSON value. Protobuf spells one as a message that has one member set.
  };

  struct Member {
    std::string name;
    const Shape* shape = nullptr;

    // Avro's.
    std::vector<std::string> aliases;
    bool has_default = false;

    // Protobuf's.
    uint32_t number = 0;
    Presence presence = Presence::kIfSet;
    bool packed = false;
    bool required = false;
    std::string oneof;
  };

  // Of a union with null and one other branch, or a wrapper: the shape of the value. Else this.
  const Shape& Unwrapped() const;

  Kind kind = Kind::kNull;
  std::string name;  // The full name of a named type, or the name of a primitive one.
  std::vector<std::string> aliases;
  std::vector<Member> members;

  Scalar scalar;
  Type column;               // The type that a scalar gets in a table.
  bool has_default = false;  // Of an Avro enum.
  bool map_entry = false;    // Of a message that Protobuf declares for a map.

  bool recursive = false;  // Whether its values can hold others of its kind.
};

// Immutable once compiled.
struct WriterSchema {
  // A Protobuf message and those declared inside it, as a frame's indexes count them.
  struct Declaration {
    const Shape* shape = nullptr;
    std::vector<Declaration> nested;
  };

  Shape& Add(Shape shape) { return shapes.emplace_back(std::move(shape)); }
  void MarkRecursion();

  SchemaType type = SchemaType::kAvro;
  std::deque<Shape> shapes;
  const Shape* root = nullptr;  // Of Protobuf, the first message if there is one.

  // Protobuf's.
  std::vector<Declaration> messages;
  std::string package;
  std::string source;      // As a .proto file.
  std::string descriptor;  // A FileDescriptorProto, the same for both ways to submit a schema.
};

}  // namespace weir::codec
