// Gives JSON keys the names under which every engine can reach their fields. docs/json.md states
// the rule, which recovery relies on never to change.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "schema/schema.h"

namespace weir::codec {

// What names share that engines take for the same.
std::string FoldName(std::string_view name);

// The name that `key` gets unless it is taken.
std::string CleanName(std::string_view key);

// A name for each of `keys`, which are UTF-8, as new fields beside `siblings`.
std::vector<std::string> NameFields(std::span<const std::string_view> keys,
                                    const std::vector<Field>& siblings, bool top_level);

}  // namespace weir::codec
