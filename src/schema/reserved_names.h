// Names that no column of a user's may have, beside those of the system columns.
#pragma once

#include <array>
#include <string_view>

namespace weir {

// Columns that Iceberg's readers add to a table, and that would hide a user's of the same name.
inline constexpr auto kReadersColumns =
    std::to_array<std::string_view>({"_file", "_pos", "_spec_id", "_partition", "_deleted",
                                     "_row_id", "_last_updated_sequence_number", "__filename",
                                     "__fragment_index", "__batch_index", "__last_in_fragment"});

}  // namespace weir
