// The functions by which Iceberg derives a partition value from a column's value.
//
// Values are in the specification's single-value binary form. Engines apply the same functions to
// their filters to skip files, so each must give exactly what the specification says.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "schema/schema.h"

namespace weir::iceberg {

class Transform {
 public:
  enum class Kind { kIdentity, kYear, kMonth, kDay, kHour, kBucket, kTruncate };

  // From "day" or "bucket[16]". Throws kInvalid.
  static Transform Parse(std::string_view text);

  Kind kind() const { return kind_; }
  int32_t parameter() const { return parameter_; }  // 0 if it takes none.
  bool is_temporal() const { return kind_ >= Kind::kYear && kind_ <= Kind::kHour; }

  // Without the count or width.
  std::string_view name() const;
  std::string ToString() const;

  bool Accepts(const Type& source) const;
  Type ResultType(const Type& source) const;

  // A result that its type cannot hold, such as the hour of 'infinity', becomes the nearest that it
  // can. That keeps the order, on which filters by range rely.
  std::string Apply(const Type& source, std::string_view value) const;

 private:
  Transform(Kind kind, int32_t parameter) : kind_(kind), parameter_(parameter) {}

  Kind kind_;
  int32_t parameter_;
};

// The 32-bit hash that `bucket` divides.
int32_t BucketHash(const Type& type, std::string_view value);

}  // namespace weir::iceberg
