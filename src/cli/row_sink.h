// Takes a statement's result as it arrives, so that no result has to fit in memory.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weir::cli {

struct Column {
  std::string name;
  uint32_t type_oid = 0;
};

// Nothing for NULL.
using Cell = std::optional<std::string_view>;

class RowSink {
 public:
  virtual ~RowSink() = default;

  // Before the rows, even if there are none. Not called for a statement that is no query.
  virtual void Start(const std::vector<Column>& columns) = 0;
  virtual void Add(std::span<const Cell> row) = 0;

  // No row is ready. Called again, several times a second, for as long as that lasts.
  virtual void Idle() = 0;

  // `tag` is PostgreSQL's, such as "INSERT 0 2".
  virtual void Finish(std::string_view tag) = 0;
};

}  // namespace weir::cli
