// Writes the rows of one batch as the bodies of DataRow messages.
//
// Types and formats are looked at once for each column, and a value allocates nothing.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "postgres/time_zone.h"
#include "postgres/types.h"
#include "sql/session.h"

namespace weir::postgres {

// Appends the value at an index of its array, which is not NULL there.
using ValueEncoder = std::function<void(int64_t index, std::string& out)>;

class RowEncoder {
 public:
  // `rows` and `zone` outlive it. There is a format for each column.
  RowEncoder(const arrow::RecordBatch& rows, const std::vector<sql::ResultColumn>& columns,
             const std::vector<Format>& formats, TimeZone& zone);

  void Append(int64_t row, std::string& out) const;

 private:
  struct Column {
    const arrow::Array* values;
    ValueEncoder encode;
  };

  std::vector<Column> columns_;
};

}  // namespace weir::postgres
