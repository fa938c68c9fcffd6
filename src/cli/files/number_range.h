// The narrowest type that holds each of some numbers without changing a digit of it.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "schema/schema.h"

namespace weir::cli {

class NumberRange {
 public:
  // `json` is a JSON number, or NaN, Infinity or -Infinity.
  void Add(std::string_view json);
  void Add(const NumberRange& other);

  // BIGINT, DOUBLE or DECIMAL. Nothing if none will do.
  std::optional<Type> NarrowestType() const;

  // Whether each number can be told from its double: it has no more digits than that needs.
  bool fits_double() const { return fits_double_; }

 private:
  bool fits_long_ = true;
  bool fits_double_ = true;
  bool fits_decimal_ = true;
  int whole_digits_ = 0;
  int scale_ = 0;
};

}  // namespace weir::cli
