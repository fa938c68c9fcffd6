// Prints rows of a JSON table: by their residuals, or as compact objects if they have none.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codec/column_view.h"
#include "codec/residual.h"

namespace weir::codec {

// The schema and the rows outlive it. Not thread-safe.
class JsonPrinter {
 public:
  // Told of each value that a residual refers to, and of the JSON that it became.
  using Observer = std::function<void(const ColumnView&, int64_t slot, std::string_view json)>;

  JsonPrinter(const Schema& schema, const arrow::RecordBatch& rows, Observer observer = nullptr);

  // Nothing for a record whose value is null. Valid until the next call. Throws kCorrupt.
  std::optional<std::string_view> Print(int64_t row);

 private:
  struct Place {
    const ColumnView* column = nullptr;
    const ColumnView* scope = nullptr;  // The innermost list or map around the column.
  };

  void Index(const std::vector<ColumnView>& columns, const ColumnView* scope);
  const ColumnView& Resolve(FieldId id, const ColumnView* scope) const;

  void RunProgram(std::string_view program, const ColumnView* scope, int64_t slot);
  void PrintReference(const Step& step, const ColumnView& column, int64_t slot);
  void PrintRuns(ProgramReader& runs, const ColumnView& list, int64_t slot);

  std::vector<ColumnView> columns_;
  ResidualColumnView residuals_;
  std::vector<Place> places_;  // By field id.
  Observer observer_;
  std::string out_;
};

// Appends a row as a compact JSON object.
void PrintObject(const std::vector<ColumnView>& columns, int64_t slot, std::string& out);

}  // namespace weir::codec
