#include "table/files/file_layouts.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "table/changes.h"

namespace weir::table {
namespace {

constexpr std::string_view kLayoutMark = ".s";
constexpr std::string_view kParquetEnding = ".parquet";
constexpr size_t kUuidCharacters = 36;

// Nothing for a name that is not Weir's.
std::optional<FieldId> LastIdIn(std::string_view location) {
  std::string_view name = location.substr(location.rfind('/') + 1);
  if (!name.ends_with(kParquetEnding)) return std::nullopt;
  name.remove_suffix(kParquetEnding.size());
  if (const size_t mark = name.rfind(kLayoutMark); mark != std::string_view::npos) {
    const std::optional<int64_t> id = ParseInteger(name.substr(mark + kLayoutMark.size()));
    if (id) return FieldId(static_cast<int32_t>(*id));
  }

  // Formats 1 and 2 named a file by a UUID alone, and could only add columns.
  return name.size() == kUuidCharacters ? std::optional(FieldId()) : std::nullopt;
}

}  // namespace

std::string DataFileSuffix(const codec::Layout& layout) {
  return fmt::format("{}{}{}", kLayoutMark, layout.schema->last_id(), kParquetEnding);
}

FileLayouts::FileLayouts(const Decoding& decoding, Side side) {
  for (const codec::Layout& earlier : decoding.decoder.earlier) {
    if (side == Side::kErrors) break;
    layouts_.push_back(side == Side::kRows ? earlier : ChangesLayout(earlier));
  }
  layouts_.push_back(decoding.LayoutOf(side));
}

const codec::Layout& FileLayouts::FirstFrom(FieldId last_id) const {
  return *std::find_if(layouts_.begin(), layouts_.end() - 1, [&](const codec::Layout& layout) {
    return layout.schema->last_id() >= last_id;
  });
}

const codec::Layout& FileLayouts::Of(std::string_view location) const {
  return FirstFrom(LastIdIn(location).value_or(FieldId::Max()));
}

bool FileLayouts::CanKeep(const codec::Layout& written) const {
  const Schema& schema = *written.schema;
  return !layouts_.back().schema->ReplacesFieldsOf(schema) &&
         FirstFrom(schema.last_id()).schema->HasFieldsOf(schema);
}

}  // namespace weir::table
