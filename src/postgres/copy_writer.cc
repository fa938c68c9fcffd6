#include "postgres/copy_writer.h"

#include <algorithm>

#include "base/bytes.h"
#include "postgres/copy_reader.h"

namespace weir::postgres {
namespace {

using Kind = sql::CopyFormat::Kind;

void AppendTextField(std::string_view value, char delimiter, std::string& out) {
  for (const char c : value) {
    const size_t named = c < ' ' ? kEscapedControls.find(c) : std::string_view::npos;
    if (named != std::string_view::npos || c == '\\' || c == delimiter) out += '\\';
    out += named == std::string_view::npos ? c : kEscapeLetters[named];
  }
}

bool NeedsQuotes(std::string_view value, const sql::CopyFormat& format) {
  return value == format.null || value == "\\." || std::ranges::any_of(value, [&](char c) {
           return c == format.delimiter || c == format.quote || c == '\n' || c == '\r';
         });
}

}  // namespace

CopyWriter::CopyWriter(const sql::CopyStream& stream) : stream_(stream), format_(stream.format) {
  for (const sql::ResultColumn& column : stream_.columns) {
    force_quote_.push_back(format_.force_quote.Has(column.name));
  }
}

std::string CopyWriter::Header() const {
  // No flags, and no extension.
  if (format_.kind == Kind::kBinary) return std::string(kCopySignature) + std::string(8, '\0');
  std::string line;
  if (format_.header == sql::CopyFormat::Header::kNone) return line;
  for (const sql::ResultColumn& column : stream_.columns) {
    AppendValue(column.name, false, line);
    line += format_.delimiter;
  }
  line.back() = '\n';
  return line;
}

std::string CopyWriter::Trailer() const { return format_.kind == Kind::kBinary ? "\xFF\xFF" : ""; }

void CopyWriter::Append(std::string_view row, std::string& out) const {
  if (format_.kind == Kind::kBinary) {
    out += row;
    return;
  }
  ByteReader reader(row);
  const auto count = reader.Fixed<uint16_t>();
  for (size_t i = 0; i < count; ++i) {
    if (const auto size = reader.Fixed<int32_t>(); size < 0) {
      out += format_.null;
    } else {
      AppendValue(reader.Bytes(size), force_quote_[i], out);
    }
    out += i + 1 < count ? format_.delimiter : '\n';
  }
}

void CopyWriter::AppendValue(std::string_view value, bool force_quote, std::string& out) const {
  if (format_.kind == Kind::kText) return AppendTextField(value, format_.delimiter, out);
  if (!force_quote && !NeedsQuotes(value, format_)) {
    out += value;
    return;
  }
  out += format_.quote;
  for (const char c : value) {
    if (c == format_.quote || c == format_.escape) out += format_.escape;
    out += c;
  }
  out += format_.quote;
}

}  // namespace weir::postgres
