// Which release of Weir this is.
#pragma once

#include <string_view>

namespace weir {

// "0.1.0".
std::string_view ReleaseName();

}  // namespace weir
