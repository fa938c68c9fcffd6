#include "base/bytes.h"

#include <bit>

#include "base/error.h"

namespace weir {

static_assert(std::endian::native == std::endian::little, "SwapBytes makes big-endian by swapping");

void ByteReader::ThrowTruncated(size_t wanted) const {
  throw Error(ErrorKind::kInvalid, "a field needs {} bytes, but only {} remain", wanted,
              rest_.size());
}

void ByteReader::ThrowLongVarint() {
  throw Error(ErrorKind::kInvalid, "a variable-length integer is longer than 10 bytes");
}

}  // namespace weir
