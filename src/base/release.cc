#include "base/release.h"

namespace weir {

std::string_view ReleaseName() { return WEIR_RELEASE_NAME; }

}  // namespace weir
