#include "cli/files/file_format.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <vector>

#include "base/error.h"
#include "cli/input.h"

namespace weir::cli {
namespace {

using namespace std::string_view_literals;
using enum FileFormat;

struct Signature {
  std::string_view magic;
  std::string_view verdict;
  size_t position = 0;
};

constexpr std::string_view kTar = "a tar archive; unpack it";

constexpr auto kUnreadable = std::to_array<Signature>({
    {"PK\x03\x04", "a ZIP archive or a spreadsheet; unpack it, or export it as CSV"},
    {"\xd0\xcf\x11\xe0", "a spreadsheet or another office document; export it as CSV"},
    {"ustar\0"sv, kTar, 257},
    {"ustar  \0"sv, kTar, 257},
    {"\x1f\x8b", "compressed twice; pipe it through `gzip -dc`"},
    {"\x28\xb5\x2f\xfd", "compressed twice; pipe it through `zstd -dc`"},
    {"1AY&SY", "compressed with bzip2; pipe it through `bzip2 -dc`", 4},
    {"\xfd\x37zXZ", "compressed with xz; pipe it through `xz -dc`"},
    {"\x04\x22\x4d\x18", "compressed with LZ4; pipe it through `lz4 -dc`"},
    {"ARROW1\0"sv, "an Arrow file; export it as Parquet"},
    {"ORC\x0a\x06", "an ORC file; export it as Parquet"},
});

[[noreturn]] void RefuseFormat(std::string_view verdict) {
  throw Error(ErrorKind::kInvalid, "it is {}", verdict);
}

bool IsControl(unsigned char c) { return c < '\t' || (c > '\r' && c < '\x1b'); }

// Where the bracket that starts `line` closes, if it does. Leaves the rest of JSON to the server.
std::optional<size_t> EndOfFirstValue(std::string_view line) {
  int depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < line.size(); ++i) {
    const char c = line[i];
    if (c == '"') in_string = !in_string;
    if (in_string) {
      if (c == '\\') ++i;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if ((c == '}' || c == ']') && --depth == 0) {
      return i + 1;
    }
  }
  return std::nullopt;
}

bool IsObject(std::string_view line) {
  return line.starts_with('{') && EndOfFirstValue(line) == line.size();
}

// Those that are not blank, trimmed.
std::vector<std::string_view> LinesOf(std::string_view text) {
  std::vector<std::string_view> lines;
  for (const auto part : std::views::split(text, '\n')) {
    const std::string_view line = Trim({part.begin(), part.end()});
    if (!line.empty()) lines.push_back(line);
  }
  return lines;
}

// Of text that starts with a brace, and whose first line is not one object.
FileFormat FormatOfObjects(const std::vector<std::string_view>& lines, bool whole) {
  const std::string_view first = lines.front();
  const auto objects = std::ranges::count_if(lines, IsObject);
  if (const std::optional<size_t> end = EndOfFirstValue(first)) {
    return objects <= (first.substr(*end) == "," ? 1 : 0) ? kJson : kJsonLines;
  }
  if (lines.size() == 1 && !whole) return kJsonLines;  // One very long record.
  const bool goes_on = first.ends_with('{') || first.ends_with('[') ||
                       (lines.size() > 1 && lines[1].starts_with('"'));
  return goes_on || objects == 0 ? kJson : kJsonLines;
}

// Of text that starts with a bracket, as the header [id],[name] does too.
FileFormat FormatOfBracketed(std::string_view text) {
  const std::string_view inside = Trim(text.substr(1));
  if (inside.empty() || inside[0] == '{' || inside[0] == ']') return kJson;
  if ("[\"-0123456789"sv.find(inside[0]) == std::string_view::npos) return kCsv;
  RefuseFormat("a JSON array of other values than objects; make each row an object");
}

}  // namespace

std::optional<FileFormat> FindBinaryFormat(std::string_view head) {
  // A record may hold any text, also where an archive has its mark.
  if (head.starts_with("{\"")) return std::nullopt;
  if (head.starts_with("Obj\x01")) return kAvro;
  if (head.starts_with("PAR1") && std::ranges::any_of(head.substr(0, 64), IsControl)) {
    return kParquet;
  }
  for (const Signature& signature : kUnreadable) {
    if (head.size() > signature.position &&
        head.substr(signature.position).starts_with(signature.magic)) {
      RefuseFormat(signature.verdict);
    }
  }
  return std::nullopt;
}

FileFormat FindTextFormat(std::string_view head, bool whole) {
  const std::vector<std::string_view> lines = LinesOf(head);
  if (lines.empty() || IsObject(lines.front())) return kJsonLines;
  const std::string_view first = lines.front();
  if (first.starts_with('{')) return FormatOfObjects(lines, whole);
  const bool any_object = std::ranges::any_of(lines, IsObject);
  if (first.starts_with('[') && !(any_object && EndOfFirstValue(first))) {
    return FormatOfBracketed(Trim(head));
  }
  if (any_object) return kJsonLines;
  if (first.starts_with("\x1e{")) return kJson;
  if (first.starts_with('<') && first.ends_with('>')) {
    RefuseFormat("XML or HTML; export it as CSV or JSON");
  }
  if (std::ranges::any_of(first, IsControl)) {
    RefuseFormat("binary data in no format that Weir reads; if it is text, give its --format");
  }
  if (lines.size() > 1 && (lines[1] == "{" || lines[1] == "[" || lines[1].starts_with("[{") ||
                           lines[1].starts_with("{\""))) {
    RefuseFormat("JSON with a line of other text above it; remove that line");
  }
  return kCsv;
}

std::string_view NameOf(FileFormat format) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"JSON Lines", "a JSON array or pretty-printed JSON", "CSV", "Parquet", "Avro"});
  return kNames.at(static_cast<size_t>(format));
}

}  // namespace weir::cli
