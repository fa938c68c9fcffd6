// What the optimizer may ask of a table's files, and do to them. None of it changes a row.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cluster/node.h"
#include "table/files/arrangement.h"
#include "table/table.h"

namespace weir::table {

// Merging a table's files, and expiring and removing what is old. Two nodes that do so at once only
// waste work, so it needs no lease.
cluster::Duty UpkeepOf(TableId table);

// Where sorts keep what does not fit in memory. Nothing there outlasts the process.
std::string SortDirectoryOf(const std::string& data_directory);

// How one side's files should be, as far as its lake knows.
class WantedFiles {
 public:
  WantedFiles(Table& table, Side side);

  bool sorts() const { return sorts_; }
  bool HasSpec(const iceberg::DataFile& file) const { return file.spec_id == spec_id_; }

  // Whether a rewrite would give it no other order, filters or residuals.
  bool IsArranged(const iceberg::DataFile& file, Ordering ordering) const;

 private:
  bool sorts_ = false;
  int32_t spec_id_ = 0;
  std::string windows_label_;
  std::string free_label_;
};

// As Table::MergeFiles(). `pace` is told of bytes as they are read and written, and may wait or
// throw.
bool RewriteFiles(Table& table, Side side, const std::vector<std::string>& locations,
                  Ordering ordering, std::function<void(size_t)> pace = nullptr);

// The last offset of each Kafka partition in a file. It may read the ids of all its rows.
std::map<PartitionId, Offset> LastOffsetsIn(FileSystem& files, const iceberg::DataFile& file);

// Packs the manifests anew, by partition, if there are more than `slack` beyond the fewest that
// could list the files.
void RewriteManifests(Table& table, Side side, size_t slack);

// Writes the manifests anew if they list removed files, whose partitions are values of their rows.
void ForgetRemovedFiles(Table& table, Side side);

// Flushes if the table's definition says something new to the lake, such as a sort order.
void PublishArrangement(Table& table);

}  // namespace weir::table
