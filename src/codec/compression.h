// Undoes the compression that Kafka's clients apply to a batch's records.
#pragma once

#include <string>
#include <string_view>

#include "codec/record_batch.h"

namespace weir::codec {

// Throws BatchError: kCorrupt, or kTooLarge rather than make room for more than `max_bytes`.
std::string Decompress(Compression compression, std::string_view input, size_t max_bytes);

}  // namespace weir::codec
