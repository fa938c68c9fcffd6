// Says which layout each of a table's files was written with, which its residuals refer to.
//
// A file's name ends with the `last_id` of that layout: `<uuid>.s37.parquet`. The decoder's state
// keeps the last layout before each change that older files do not read right under. So the first
// of those that is not older than a file has all that the file has.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "table/contents.h"

namespace weir::table {

// How the name of a data file of that layout ends.
std::string DataFileSuffix(const codec::Layout& layout);

class FileLayouts {
 public:
  FileLayouts(const Decoding& decoding, Side side);

  // A file that another engine wrote has no residuals, and is read under the newest.
  const codec::Layout& Of(std::string_view location) const;

  // Whether a file of that layout may stay in the lake: Iceberg's engines can read it under the
  // newest, and Of() would give a layout that renders it.
  bool CanKeep(const codec::Layout& written) const;

 private:
  const codec::Layout& FirstFrom(FieldId last_id) const;

  std::vector<codec::Layout> layouts_;  // Oldest first, and the newest last.
};

}  // namespace weir::table
