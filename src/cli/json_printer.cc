#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "cli/printers.h"
#include "cli/value_kind.h"

namespace weir::cli {
namespace {

void AddString(std::string_view text, std::string& out) {
  out += '"';
  for (const char c : text) {
    if (c == '"' || c == '\\') {
      out.append({'\\', c});
    } else if (c == '\n') {
      out += "\\n";
    } else if (static_cast<unsigned char>(c) < 0x20) {
      out += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      out += c;
    }
  }
  out += '"';
}

// JSON has no NaN or Infinity, so they become strings. Other numbers keep every digit.
void AddNumber(std::string_view text, std::string& out) {
  if (!text.empty() && std::isdigit(static_cast<unsigned char>(text.back())) != 0) {
    out += text;
  } else {
    AddString(text, out);
  }
}

// Of the quoted string that `text` starts with, in which a backslash escapes any character.
size_t QuotedSize(std::string_view text) {
  size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

// On one line, and without the bare NaN and Infinity that DuckDB's JSON may hold.
void AddJson(std::string_view text, std::string& out) {
  while (!text.empty()) {
    const bool is_string = text.front() == '"';
    const size_t size = is_string ? QuotedSize(text) : text.find_first_of("{}[],:\" \t\r\n");
    const std::string_view token = text.substr(0, std::max<size_t>(size, 1));
    if (size == 0) {
      if (token.front() > ' ') out += token;
    } else if (is_string || token == "true" || token == "false" || token == "null") {
      out += token;
    } else {
      AddNumber(token, out);
    }
    text.remove_prefix(token.size());
  }
}

void AddScalar(std::string_view text, ValueKind::Scalar kind, std::string& out) {
  if (kind == ValueKind::kNumber) return AddNumber(text, out);
  if (kind == ValueKind::kJson) return AddJson(text, out);
  if (kind == ValueKind::kText) return AddString(text, out);
  out += SpelledOut(text, {kind});
}

std::string Unquote(std::string_view quoted) {
  std::string text;
  for (size_t i = 1; i + 1 < quoted.size(); ++i)
    text += quoted[i] == '\\' ? quoted[++i] : quoted[i];
  return text;
}

// From PostgreSQL's text for an array: {1,NULL} or {a,"b,\"c"}.
void AddArray(std::string_view text, ValueKind::Scalar kind, std::string& out) {
  while (!text.empty()) {
    const char c = text.front();
    const size_t size = c == '"' ? QuotedSize(text) : text.find_first_of("{},");
    const std::string_view token = text.substr(0, std::max<size_t>(size, 1));
    if (c == '{' || c == '}') {
      out += c == '{' ? '[' : ']';
    } else if (c == ',') {
      out += c;
    } else if (token == "NULL") {
      out += "null";
    } else {
      AddScalar(c == '"' ? Unquote(token) : std::string(token), kind, out);
    }
    text.remove_prefix(token.size());
  }
}

class JsonPrinter final : public RowSink {
 public:
  explicit JsonPrinter(Output& output) : output_(output) {}

  // Readers keep one value for each key, so a name that repeats gets _1, _2, ...
  void Start(const std::vector<Column>& columns) override {
    std::set<std::string> taken;
    std::set<std::string> seen;
    for (const Column& column : columns) taken.insert(column.name);
    for (const Column& column : columns) {
      std::string key = column.name;
      bool is_free = seen.insert(key).second;
      for (int suffix = 1; !is_free; ++suffix) {
        key = fmt::format("{}_{}", column.name, suffix);
        is_free = taken.insert(key).second;
      }
      std::string& prefix = prefixes_.emplace_back(kinds_.empty() ? "" : ",");
      AddString(key, prefix);
      prefix += ':';
      kinds_.push_back(ValueKind::Of(column.type_oid));
    }
  }

  void Add(std::span<const Cell> row) override {
    line_ = "{";
    for (size_t i = 0; i < row.size(); ++i) {
      line_ += prefixes_[i];
      if (!row[i]) {
        line_ += "null";
      } else if (kinds_[i].is_array) {
        AddArray(*row[i], kinds_[i].scalar, line_);
      } else {
        AddScalar(*row[i], kinds_[i].scalar, line_);
      }
    }
    output_.Write(line_ += "}\n");
  }

  void Idle() override { output_.Flush(); }
  void Finish(std::string_view /*tag*/) override { output_.Flush(); }

 private:
  Output& output_;
  std::vector<std::string> prefixes_;
  std::vector<ValueKind> kinds_;
  std::string line_;
};

}  // namespace

std::unique_ptr<RowSink> MakeJsonPrinter(Output& output) {
  return std::make_unique<JsonPrinter>(output);
}

}  // namespace weir::cli
