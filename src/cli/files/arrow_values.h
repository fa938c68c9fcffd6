// Arrow's types as those of a table, and its values as the JSON that such columns take.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "schema/schema.h"

namespace weir::cli {

// Named as JSON keys are. Throws kInvalid for a type that no column holds, and kOverLimit.
std::vector<Field> FieldsOfArrow(const arrow::FieldVector& fields);

class ArrowPrinter {
 public:
  explicit ArrowPrinter(std::string& out) : out_(out) {}

  // `type` is what FieldsOfArrow() gives for the array's, or one that is stored as the array is.
  void Print(const arrow::Array& array, const Type& type, int64_t slot);

  // Whether a time was finer than a column holds. Its JSON has all the digits.
  bool saw_nanos() const { return saw_nanos_; }

 private:
  void PrintScalar(const arrow::Array& array, const Type& type, int64_t slot);
  void PrintDecimal(const Type& type, std::string_view text);
  void PrintBytes(const Type& type, std::string_view bytes);
  void PrintMoment(const Type& type, int64_t count, arrow::TimeUnit::type unit);
  template <typename Real>
  void PrintReal(Real value);
  void PrintStruct(const arrow::StructArray& array, const Type& type, int64_t slot);
  void PrintMap(const arrow::MapArray& array, const Type& type, int64_t slot);
  template <typename List>
  void PrintList(const arrow::Array& array, const Type& type, int64_t slot);

  std::string& out_;
  bool saw_nanos_ = false;
};

}  // namespace weir::cli
