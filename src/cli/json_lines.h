// Tells JSON Lines from the other formats that people have at hand.
//
// A bad line among good ones is the server's to keep in `t$errors`. A file in another format would
// go there whole, so it is refused first.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cli/input.h"

namespace weir::cli {

// What the file that starts with `head` is instead, and what to do about it. `whole` says that
// nothing follows `head`.
std::optional<std::string> FindOtherFormat(std::string_view head, bool whole);

// Consumes nothing. Throws kInvalid.
void RequireJsonLines(Input& input);

}  // namespace weir::cli
