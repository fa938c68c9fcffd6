// Parquet's Bloom filters. libparquet can build one, but not yet name it in a file's footer.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "schema/schema.h"

namespace weir::iceberg {

// Integers, text and UUIDs. Other types are sought by range, or have equal values of unequal bytes.
bool TakesBloomFilter(const Type& type);

// As it is stored, and sized so that about one absent value in a hundred passes.
std::string MakeBloomFilter(const arrow::ChunkedArray& values);

struct ByteRange {
  int64_t position = 0;
  int64_t size = 0;
};

// By row group and column.
using BloomFilterPlaces = std::map<std::pair<int, int>, ByteRange>;

// `end` is the last bytes of a file, with all of its footer. Returns them with the filters named.
std::string NameBloomFilters(std::string_view end, const BloomFilterPlaces& places);

}  // namespace weir::iceberg
