#include "cli/files/csv_layout.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "cli/files/cell_text.h"
#include "cli/files/csv_rows.h"

namespace weir::cli {
namespace {

constexpr size_t kSampleRows = 200;

// The likeliest last: a comma is also the likeliest to be part of a value.
constexpr std::string_view kDelimiters = ",|;\t";

struct RowShape {
  int64_t line = 0;
  size_t width = 0;  // Zero if its quotes are wrong.
  size_t extent = 0;
  size_t filled = 0;
  bool starts_filled = false;
  bool has_values = false;
  bool is_comment = false;
  bool precedes_blank = false;
};

// Of the rows that are not blank.
std::vector<RowShape> ShapesOf(std::string_view head, bool whole, const CsvLayout& layout) {
  std::vector<RowShape> shapes;
  try {
    CsvRows rows(PiecesOf(head), layout.dialect, layout.skip_lines);
    for (const CsvRow* row = nullptr; shapes.size() < kSampleRows && (row = rows.Next());) {
      if (row->IsBlank()) {
        if (!shapes.empty()) shapes.back().precedes_blank = true;
        continue;
      }
      const auto is_filled = [](const codec::CsvField& field) { return !field.written.empty(); };
      shapes.push_back(
          {.line = row->line,
           .width = row->fields.size(),
           .extent = row->Extent(),
           .filled = static_cast<size_t>(std::ranges::count_if(row->fields, is_filled)),
           .starts_filled = !row->fields.empty() && is_filled(row->fields[0]),
           .has_values =
               std::ranges::any_of(row->fields, LooksLikeValue, &codec::CsvField::written),
           .is_comment = row->text.starts_with('#')});
    }
  } catch (const Error&) {
    // Under the right dialect, reading the whole file reports it.
    return shapes;
  }
  if (!whole && shapes.size() > 1) shapes.pop_back();
  return shapes;
}

// The number of fields that most rows have. The lines of a title, which have one, do not count.
size_t UsualWidth(const std::vector<RowShape>& shapes) {
  std::map<size_t, size_t> counts;
  for (const RowShape& shape : shapes) {
    if (shape.width > 1 || !counts.empty()) ++counts[shape.width];
  }
  std::pair<size_t, size_t> usual{0, 1};
  for (const auto& [width, count] : counts) usual = std::max(usual, {count, width});
  return usual.second;
}

// The one that splits the most rows alike.
char FindDelimiter(std::string_view head, bool whole, CsvLayout layout) {
  char best = ',';
  std::pair<ptrdiff_t, size_t> best_score{1, 0};
  for (const char delimiter : kDelimiters) {
    layout.dialect.delimiter = delimiter;
    const std::vector<RowShape> shapes = ShapesOf(head, whole, layout);
    const size_t width = UsualWidth(shapes);
    if (width < 2) continue;
    const std::pair score{std::ranges::count(shapes, width, &RowShape::width),
                          shapes.size() == 1 ? width : 0};
    if (score < best_score) continue;
    best = delimiter;
    best_score = score;
  }
  return best;
}

// Whether the first of `rest` is above a table that fills `extent` columns.
bool IsTitle(std::span<const RowShape> rest, size_t extent) {
  const RowShape& row = rest.front();
  if (row.extent == extent && 2 * row.filled > extent) return false;
  if (row.is_comment || (row.starts_filled && 2 * row.filled <= extent)) return true;
  // Lines such as "Account,123" that a blank one sets off.
  for (const RowShape& later : rest) {
    if (later.extent >= extent) return false;
    if (later.precedes_blank) return true;
  }
  return false;
}

// Above a row of values, other text may be a sparse row, or a header with gaps.
bool IsSurelyTitle(std::span<const RowShape> above) {
  return std::ranges::all_of(above, &RowShape::is_comment) ||
         (above.back().precedes_blank && std::ranges::none_of(above, &RowShape::has_values));
}

void SkipTitle(const std::vector<RowShape>& shapes, CsvLayout& layout) {
  const size_t width = UsualWidth(shapes);
  size_t extent = 0;
  for (const RowShape& shape : shapes) {
    if (shape.width == width) extent = std::max(extent, shape.extent);
  }
  for (std::span rest(shapes); !rest.empty(); rest = rest.subspan(1)) {
    if (IsTitle(rest, extent)) continue;
    const std::span above(shapes.data(), rest.data());
    if (rest.front().has_values && !IsSurelyTitle(above)) return;
    layout.has_title = !above.empty();
    layout.skip_lines = rest.front().line - 1;
    return;
  }
}

// Excel's first line "sep=;".
std::optional<char> StatedDelimiter(std::string_view head) {
  const std::string_view line = head.substr(0, head.find_first_of("\r\n"));
  if (line.size() != 5 || FoldCase(line.substr(0, 4)) != "sep=") return std::nullopt;
  return line.back();
}

}  // namespace

CsvLayout FindCsvLayout(std::string_view head, bool whole, const LoadOptions& options) {
  const std::optional<char> stated = StatedDelimiter(head);
  CsvLayout layout{.dialect = {.trims = !options.keep_spaces},
                   .skip_lines = options.skip_lines.value_or(stated ? 1 : 0)};
  const std::optional<char> known = options.delimiter ? options.delimiter : stated;
  layout.dialect.delimiter = known ? *known : FindDelimiter(head, whole, layout);
  if (!options.skip_lines && options.header != false) {
    SkipTitle(ShapesOf(head, whole, layout), layout);
  }
  return layout;
}

}  // namespace weir::cli
