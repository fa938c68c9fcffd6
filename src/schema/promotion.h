// Which types a field may be given later, and what that costs.
#pragma once

#include "schema/schema.h"

namespace weir {

enum class Promotion {
  kNone,       // The new type does not hold every value of the old.
  kInPlace,    // Iceberg's readers convert by themselves, so the field keeps its id and its files.
  kRewritten,  // The field takes a new id, and its values are written again.
};

// Not for two nested types, whose fields are promoted one by one. BIGINT to DOUBLE counts, though
// it is exact only up to 2^53.
Promotion PromotionOf(const Type& from, const Type& to);

}  // namespace weir
