#include "unit/sql/test_engine.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <fmt/ranges.h>

#include "base/unwrap.h"

namespace weir::sql {
namespace {

std::string RenderValue(const arrow::Array& array, int64_t row) {
  if (array.IsNull(row)) return "NULL";
  const std::shared_ptr<arrow::Scalar> scalar = Unwrap(array.GetScalar(row));
  if (array.type_id() == arrow::Type::LIST) {
    const arrow::Array& elements = *static_cast<const arrow::ListScalar&>(*scalar).value;
    Lines parts;
    for (int64_t i = 0; i < elements.length(); ++i) parts.push_back(RenderValue(elements, i));
    return fmt::format("[{}]", fmt::join(parts, ", "));
  }
  const bool is_uuid = array.type_id() == arrow::Type::FIXED_SIZE_BINARY;
  if (!is_uuid && array.type_id() != arrow::Type::BINARY) return scalar->ToString();
  std::string text;
  for (const unsigned char byte : static_cast<const arrow::BaseBinaryScalar&>(*scalar).view()) {
    if (is_uuid || byte < ' ' || byte > '~') {
      text += fmt::format("{}{:02x}", is_uuid ? "" : "\\x", byte);
    } else {
      text += static_cast<char>(byte);
    }
  }
  return text;
}

}  // namespace

Lines Render(const Batch& rows) {
  Unwrap(rows->ValidateFull());
  Lines lines;
  for (int64_t row = 0; row < rows->num_rows(); ++row) {
    Lines values;
    for (const auto& column : rows->columns()) values.push_back(RenderValue(*column, row));
    lines.push_back(fmt::format("{}", fmt::join(values, " | ")));
  }
  return lines;
}

std::string FailureOf(const std::function<void()>& call) {
  try {
    call();
  } catch (const SqlError& error) {
    return fmt::format("{}: {}", error.sqlstate(), error.what());
  }
  return "no error";
}

Lines Drain(Result& result) {
  Lines lines;
  while (const Batch rows = result.Next()) {
    for (std::string& line : Render(rows)) lines.push_back(std::move(line));
  }
  return lines;
}

std::string Render(const ValueType& type) {
  return fmt::format("{}{}{}", type.name.empty() ? "?" : type.name,
                     type.precision == 0 ? "" : fmt::format("({},{})", type.precision, type.scale),
                     type.is_list ? "[]" : "");
}

Lines Render(const std::vector<ResultColumn>& columns) {
  Lines lines;
  for (const ResultColumn& column : columns)
    lines.push_back(column.name + " " + Render(column.type));
  return lines;
}

}  // namespace weir::sql
