// Avro's binary encoding: into columns, back out of them, and as JSON.
//
// A list or map is usually one block and an empty one. A record that has any other has a trace: the
// count of each block, as the wire has it.
#pragma once

#include <string>

#include "codec/framed/plan_printer.h"
#include "codec/framed/row_filler.h"

namespace weir::codec {

// These consume one value, and throw kInvalid with the reason for `t$errors`.
void DecodeAvro(const PlanNode& node, WireInput& in, size_t slot, RowFiller& row);
void AvroToJson(const Shape& shape, WireInput& in, size_t max_bytes, std::string& out);

void PrintAvro(const PlanNode& node, int64_t slot, Printing& printing);

// Of a union with this many branches.
size_t ReadBranch(WireInput& in, size_t branches);

// Calls `on_count` with the count of each block as written, and `on_item` for each item. Returns
// false if a block's size is wrong.
bool ReadBlocks(WireInput& in, const auto& on_count, const auto& on_item) {
  bool sizes_hold = true;
  for (;;) {
    const int64_t count = in.ZigZag();
    on_count(count);
    if (count == 0) return sizes_hold;
    const int64_t size = count < 0 ? in.ZigZag() : 0;
    const char* start = in.at();
    for (int64_t left = count; left != 0; left += count < 0 ? 1 : -1) on_item();
    sizes_hold &= count > 0 || in.at() - start == size;
  }
}

}  // namespace weir::codec
