#include "cli/json_lines.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <vector>

#include "base/error.h"
#include "base/units.h"

namespace weir::cli {
namespace {

using namespace std::string_view_literals;

constexpr size_t kSampleBytes = 256_KiB;

struct Signature {
  std::string_view magic;
  std::string_view verdict;
  size_t position = 0;
};

constexpr std::string_view kUtf16 =
    "UTF-16 text; convert it with `iconv -f UTF-16 -t UTF-8` (UTF-16LE or UTF-16BE if it has no "
    "byte order mark)";
constexpr std::string_view kUtf32 = "UTF-32 text; convert it with `iconv -f UTF-32 -t UTF-8`";

constexpr auto kSignatures = std::to_array<Signature>({
    {"\xff\xfe\0\0"sv, kUtf32},
    {"\0\0\xfe\xff"sv, kUtf32},
    {"\xff\xfe", kUtf16},
    {"\xfe\xff", kUtf16},
    {"{\0"sv, kUtf16},
    {"\0{"sv, kUtf16},
    {"PAR1", "Parquet; export it as one JSON object a line"},
    {"Obj\x01", "Avro; export it as one JSON object a line"},
    {"PK\x03\x04", "a ZIP archive or a spreadsheet; unpack or export it"},
    {"ustar", "a tar archive; unpack it", 257},
    {"\x1f\x8b", "compressed twice; pipe it through `gzip -dc`"},
    {"\x28\xb5\x2f\xfd", "compressed twice; pipe it through `zstd -dc`"},
    {"BZh", "compressed with bzip2; pipe it through `bzip2 -dc`"},
    {"\xfd\x37zXZ", "compressed with xz; pipe it through `xz -dc`"},
    {"\x04\x22\x4d\x18", "compressed with LZ4; pipe it through `lz4 -dc`"},
});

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

// What a first line that is no object says of a file in which no line is one.
std::string_view NameText(std::string_view first) {
  if (first.starts_with('<')) return "XML or HTML; export it as one JSON object a line";
  if (first.starts_with('{') || first.starts_with('\x1e')) {
    return "text in which no line is one whole JSON object; `jq -c .` shows the fault or mends it";
  }
  if (std::ranges::any_of(first, [](unsigned char c) { return c < '\t'; })) return "binary data";
  if (first.find_first_of(",;\t|") != std::string_view::npos) {
    return "CSV or other delimited text; export it as one JSON object a line";
  }
  return "text in which no line is a JSON object";
}

std::optional<std::string_view> FindOtherText(const std::vector<std::string_view>& lines,
                                              bool whole) {
  const std::string_view first = lines.front();
  if (IsObject(first)) return std::nullopt;
  const bool any_object = std::ranges::any_of(lines, IsObject);
  const std::optional<size_t> end = EndOfFirstValue(first);
  if (first.starts_with('[') && !(end && any_object)) {
    return "a JSON array; convert it with `jq -c '.[]'`";
  }
  if (first.starts_with('{')) {
    if (end && first.substr(*end).starts_with("\r{")) {
      return R"(text whose lines end in CR alone; convert it with `tr '\r' '\n'`)";
    }
    if (!end && lines.size() == 1 && !whole) return std::nullopt;  // One very long record.
    const bool goes_on = first.ends_with('{') || first.ends_with('[') ||
                         (lines.size() > 1 && lines[1].starts_with('"'));
    if (!end && goes_on) return "pretty-printed JSON; convert it with `jq -c .`";
    if (end && first.substr(*end) == "," && lines.size() > 1 &&
        std::ranges::count_if(lines, IsObject) <= 1) {
      return "JSON objects with commas between them; remove the comma at the end of each line";
    }
  }
  if (any_object) return std::nullopt;
  return NameText(first);
}

}  // namespace

std::optional<std::string> FindOtherFormat(std::string_view head, bool whole) {
  // A record may hold any text, also where an archive has its mark.
  const bool starts_as_record = head.starts_with("{\"");
  for (const Signature& signature : kSignatures) {
    if (!starts_as_record && head.size() > signature.position &&
        head.substr(signature.position).starts_with(signature.magic)) {
      return std::string(signature.verdict);
    }
  }
  if (head.starts_with(kByteOrderMark)) head.remove_prefix(kByteOrderMark.size());
  const std::vector<std::string_view> lines = LinesOf(head);
  if (lines.empty()) return std::nullopt;
  return std::optional<std::string>(FindOtherText(lines, whole));
}

void RequireJsonLines(Input& input) {
  const std::string_view head = input.Peek(kSampleBytes);
  if (const auto other = FindOtherFormat(head, head.size() < kSampleBytes)) {
    throw Error(ErrorKind::kInvalid, "{} is not JSON Lines but {}", input.name(), *other);
  }
}

}  // namespace weir::cli
