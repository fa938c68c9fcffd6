#include "codec/csv_text.h"

#include <fmt/format.h>

#include "schema/schema.h"

namespace weir::codec {
namespace {

class CsvSplitter {
 public:
  using enum CsvSplit::End;

  CsvSplitter(std::string_view text, CsvDialect dialect) : text_(text), dialect_(dialect) {}

  CsvSplit Split(std::vector<CsvField>& fields) {
    for (fields.clear(); fields.size() < kMaxFields; ++at_) {
      CsvField& field = fields.emplace_back();
      SkipPadding();
      if (!At('"')) {
        Bare(field);
      } else if (!Quoted(field)) {
        return {kOpenQuote, text_.size()};
      }
      if (!At(dialect_.delimiter)) return Finish();
    }
    return {kTooManyFields, at_};
  }

 private:
  bool At(char c) const { return at_ < text_.size() && text_[at_] == c; }

  bool IsPadding(char c) const {
    return dialect_.trims && (c == ' ' || c == '\t') && c != dialect_.delimiter;
  }

  void SkipPadding() {
    while (at_ < text_.size() && IsPadding(text_[at_])) ++at_;
  }

  void Bare(CsvField& field) {
    const char* const first = text_.data() + at_;
    const char* end = first;
    while (end != text_.end() && *end != dialect_.delimiter && *end != '\n' && *end != '\r') ++end;
    at_ += end - first;
    while (end != first && IsPadding(end[-1])) --end;
    field.written = {first, end};
  }

  bool Quoted(CsvField& field) {
    field.quoted = true;
    const size_t first = ++at_;
    for (;; ++at_) {
      const size_t quote = text_.find('"', at_);
      if (quote == std::string_view::npos) return false;
      at_ = quote + 1;
      if (!At('"')) break;
      field.has_doubled_quotes = true;
    }
    field.written = text_.substr(first, at_ - 1 - first);
    SkipPadding();
    return true;
  }

  CsvSplit Finish() {
    if (at_ == text_.size()) return {kEndOfText, at_};
    if (!At('\r') && !At('\n')) return {kStrayQuote, at_};
    if (At('\r')) ++at_;
    if (At('\n')) ++at_;
    return {kLineEnd, at_};
  }

  std::string_view text_;
  CsvDialect dialect_;
  size_t at_ = 0;
};

}  // namespace

std::string_view CsvField::Text(std::string& scratch) const {
  if (!has_doubled_quotes) return written;
  scratch.clear();
  for (size_t i = 0; i < written.size(); i += written[i] == '"' ? 2 : 1) scratch += written[i];
  return scratch;
}

std::string CsvSplit::Fault() const {
  if (end == End::kTooManyFields) return fmt::format("it has more than {} fields", kMaxFields);
  if (end == End::kOpenQuote) return "a quote is never closed";
  return R"(a field goes on after its closing quote; write a quote inside a field as "")";
}

CsvSplit SplitCsvRecord(std::string_view text, CsvDialect dialect, std::vector<CsvField>& fields) {
  return CsvSplitter(text, dialect).Split(fields);
}

void PrintCsvQuoted(std::string_view text, std::string& out) {
  out += '"';
  for (const char c : text) out.append(c == '"' ? 2 : 1, c);
  out += '"';
}

}  // namespace weir::codec
