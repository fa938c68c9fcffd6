// Turns wire values into the cells of columns, and back again without loss.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "codec/framed/wire.h"

namespace weir::codec {

// What a record holds beyond its columns, in the order of the wire: nanoseconds, the style of a
// text that became a value, the bytes of a field that no column has.
class Extras {
 public:
  void Clear() {
    bytes_.Truncate(0);
    all_zero_ = true;
  }
  void Add(uint64_t value) {
    PutVarint(value, bytes_);
    all_zero_ &= value == 0;
  }
  void AddBytes(std::string_view bytes) {
    Add(bytes.size());
    bytes_.Append(bytes);
  }

  void AddValue(const WireValue& value) {
    Add(static_cast<uint64_t>(value.number));
    Add(ToZigZag(static_cast<int64_t>(value.number >> 64)));
    AddBytes(value.bytes);
  }

  // Empty if all are zero, so that such records share a residual.
  std::string_view view() const { return all_zero_ ? std::string_view() : bytes_.view(); }

 private:
  ByteBuffer bytes_;
  bool all_zero_ = true;
};

class ExtrasReader {
 public:
  explicit ExtrasReader(std::string_view extras) : in_(extras) {}

  uint64_t Next() { return in_.done() ? 0 : in_.Varint(); }
  std::string_view NextBytes() { return in_.Bytes(Next()); }
  WireValue NextValue() {
    const uint64_t low = Next();
    const int64_t high = in_.done() ? 0 : in_.ZigZag();
    return {(Int128{high} << 64) + low, NextBytes()};
  }

 private:
  ByteReader in_;
};

// Whether some values of `scalar` can go to a column of this type and come back.
bool Converts(const Scalar& scalar, const Type& column);

// Whether each of them then has an extra.
bool HasExtra(const Scalar& scalar, const Type& column);

// In the functions below, Converts() holds. What they return may be in `scratch`.

// Nothing if the column cannot hold the value. Sets `odd` if ToWire() will not give it back.
std::optional<std::string_view> ToCell(const Scalar& scalar, const Type& column,
                                       const WireValue& value, Extras& extras, bool& odd,
                                       std::string& scratch);

WireValue ToWire(const Scalar& scalar, const Type& column, std::string_view cell,
                 ExtrasReader& extras, std::string& scratch);

// The cell of a restated value of `shape`. Nothing if its own type or the column cannot hold it.
std::optional<std::string_view> Restate(const Shape& shape, const Type& column,
                                        const WireValue& value, std::string& scratch);

// For a message: the value as its producer would print it.
std::string DescribeValue(const Scalar& scalar, const WireValue& value);

// Appends a value of `shape`, a scalar, as a row's JSON has it. Throws kInvalid if no column of its
// type holds it.
void PrintJsonScalar(const Shape& shape, const WireValue& value, std::string& out);

}  // namespace weir::codec
