// Finds out about each of a table's files what a policy needs to know.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "optimizer/policy.h"
#include "table/files/arrangement.h"
#include "table/table.h"

namespace weir::table {
class Store;
}

namespace weir::optimizer {

struct SurveyedFile {
  std::shared_ptr<const iceberg::DataFile> file;
  FileShape shape;
  table::Ordering ordering = table::Ordering::kWithinWindows;  // The freest that its rows allow.
  bool has_current_spec = true;
};

enum class Effort {
  kWorthwhile,  // A file counts as arranged if a rewrite would gain little.
  kThorough,
};

// Not thread-safe.
class Surveyor {
 public:
  explicit Surveyor(table::Store& store) : store_(store) {}

  // Oldest first.
  std::vector<SurveyedFile> Survey(table::Table& table, table::Side side, Effort effort);

 private:
  using Offsets = std::map<PartitionId, Offset>;
  using OffsetsByFile = std::map<std::string, Offsets>;

  // For each file, whether all its rows lie before the start of the topic.
  std::vector<bool> FindPastQueue(table::Table& table, const std::vector<table::LakeFile>& files);

  table::Store& store_;

  // Of the live files whose bounds left that open, so that each is read only once.
  std::map<TableId, OffsetsByFile> last_offsets_;
};

}  // namespace weir::optimizer
