#include "cli/printers.h"
#include "cli/value_kind.h"

namespace weir::cli {
namespace {

class CsvPrinter final : public RowSink {
 public:
  explicit CsvPrinter(Output& output) : output_(output) {}

  void Start(const std::vector<Column>& columns) override {
    std::vector<Cell> names;
    names.reserve(columns.size());
    for (const Column& column : columns) names.emplace_back(column.name);
    kinds_.assign(columns.size(), {});
    Add(names);
    for (size_t i = 0; i < columns.size(); ++i) kinds_[i] = ValueKind::Of(columns[i].type_oid);
  }

  void Add(std::span<const Cell> row) override {
    line_.clear();
    for (size_t i = 0; i < row.size(); ++i) {
      if (i > 0) line_ += ',';
      if (row[i]) AddField(SpelledOut(*row[i], kinds_[i]));
    }
    output_.Write(line_ += '\n');
  }

  void Idle() override { output_.Flush(); }
  void Finish(std::string_view /*tag*/) override { output_.Flush(); }

 private:
  void AddField(std::string_view text) {
    const bool is_plain = !text.empty() && text.find_first_of(",\"\r\n") == std::string_view::npos;
    if (is_plain) {
      line_ += text;
    } else {
      line_ += QuoteIdentifier(text);  // CSV quotes as SQL does.
    }
  }

  Output& output_;
  std::vector<ValueKind> kinds_;
  std::string line_;
};

}  // namespace

std::unique_ptr<RowSink> MakeCsvPrinter(Output& output) {
  return std::make_unique<CsvPrinter>(output);
}

}  // namespace weir::cli
