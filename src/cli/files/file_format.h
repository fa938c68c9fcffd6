// Tells a file's format from its first bytes, whatever its name.
//
// A bad line among good JSON Lines is the server's to keep in `t$errors`. A file in a format that
// Weir does not read would go there whole, so these throw kInvalid for it, and name it.
#pragma once

#include <optional>
#include <string_view>

#include "base/units.h"
#include "cli/files/load_options.h"

namespace weir::cli {

// How much of a file's start they want.
inline constexpr size_t kFormatSampleBytes = 256_KiB;

// Nothing for what may be text.
std::optional<FileFormat> FindBinaryFormat(std::string_view head);

// `head` is UTF-8 without a byte order mark. `whole` says that nothing follows it.
FileFormat FindTextFormat(std::string_view head, bool whole);

// "JSON Lines", "CSV".
std::string_view NameOf(FileFormat format);

}  // namespace weir::cli
