#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/units.h"
#include "cli/display.h"
#include "cli/printers.h"
#include "cli/value_kind.h"

namespace weir::cli {
namespace {

// Rows are held back to learn their widths, until one of these is reached.
constexpr size_t kMaxHeldRows = 10'000;
constexpr size_t kMaxHeldBytes = 4_MiB;
constexpr std::chrono::milliseconds kMaxHeldTime{500};

// A wider value runs past its column, so that one outlier does not pad every other row.
constexpr size_t kMaxColumnWidth = 256;

class TablePrinter final : public RowSink {
 public:
  explicit TablePrinter(Output& output) : output_(output) {}

  void Start(const std::vector<Column>& columns) override {
    is_query_ = true;
    for (const Column& column : columns) {
      kinds_.push_back(ValueKind::Of(column.type_oid));
      header_.push_back(ForDisplay(column.name));
      widths_.push_back(header_.back().width);
    }
  }

  void Add(std::span<const Cell> cells) override {
    if (held_.empty()) held_since_ = std::chrono::steady_clock::now();
    Row& row = held_.emplace_back();
    for (size_t i = 0; i < cells.size(); ++i) {
      row.push_back(ForDisplay(cells[i] ? SpelledOut(*cells[i], kinds_[i]) : "NULL"));
      widths_[i] = std::max(widths_[i], std::min(row[i].width, kMaxColumnWidth));
      held_bytes_ += sizeof(DisplayText) + row[i].text.size();
    }
    ++row_count_;
    if (held_.size() >= kMaxHeldRows || held_bytes_ >= kMaxHeldBytes) PrintHeld();
  }

  void Idle() override {
    if (!held_.empty() && std::chrono::steady_clock::now() - held_since_ > kMaxHeldTime) {
      PrintHeld();
    }
    output_.Flush();
  }

  void Finish(std::string_view tag) override {
    if (is_query_) PrintHeld();
    output_.Write(is_query_ ? fmt::format("({})\n", Counted(row_count_, "row"))
                            : ForDisplay(tag).text + '\n');
    output_.Flush();
  }

 private:
  using Row = std::vector<DisplayText>;

  void PrintHeld() {
    if (!header_.empty()) PrintHeader();
    for (const Row& row : held_) Print(row);
    held_.clear();
    held_bytes_ = 0;
  }

  void PrintHeader() {
    Print(std::exchange(header_, {}));
    std::string rule;
    for (const size_t width : widths_) rule += std::string(width + 2, '-') + '+';
    rule.back() = '\n';
    output_.Write(rule);
  }

  void Print(const Row& row) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const size_t padding = widths_[i] - std::min(widths_[i], row[i].width);
      const bool to_right = kinds_[i].scalar == ValueKind::kNumber && !kinds_[i].is_array;
      line += i == 0 ? " " : " | ";
      if (to_right) line.append(padding, ' ');
      line += row[i].text;
      if (!to_right && i + 1 < row.size()) line.append(padding, ' ');
    }
    output_.Write(line + '\n');
  }

  Output& output_;
  bool is_query_ = false;
  std::vector<ValueKind> kinds_;
  std::vector<size_t> widths_;
  Row header_;  // Until it is printed.
  std::vector<Row> held_;
  size_t held_bytes_ = 0;
  std::chrono::steady_clock::time_point held_since_;
  int64_t row_count_ = 0;
};

}  // namespace

std::unique_ptr<RowSink> MakeTablePrinter(Output& output) {
  return std::make_unique<TablePrinter>(output);
}

}  // namespace weir::cli
