#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/display.h"
#include "cli/interrupt.h"
#include "cli/table_name.h"

namespace weir::cli {
namespace {

// A pipe gets each value's exact bytes, and a terminal gets them escaped.
class ValuePrinter final : public RowSink {
 public:
  void Start(const std::vector<Column>& columns) override {
    value_index_ = std::ranges::find(columns, "value", &Column::name) - columns.begin();
    if (value_index_ == columns.size()) throw Error(ErrorKind::kInvalid, "TAIL gave no values");
  }

  void Add(std::span<const Cell> row) override {
    const std::string_view value = row[value_index_].value_or("");
    output_.Write((on_terminal_ ? ForDisplay(value).text : std::string(value)) + '\n');
  }

  void Idle() override { output_.Flush(); }
  void Finish(std::string_view /*tag*/) override { output_.Flush(); }

 private:
  const bool on_terminal_ = isatty(STDOUT_FILENO) != 0;
  size_t value_index_ = 0;
  Output output_;
};

}  // namespace

void RunTail(const Target& target, const TailArguments& arguments) {
  const std::string statement = fmt::format("TAIL {}{}", QuoteTableName(arguments.table),
                                            arguments.from_beginning ? " FROM BEGINNING" : "");
  WithConnection(target, IfMissing::kFail, [&](Connection& connection) {
    // A tail has no end of its own, so being stopped is success.
    try {
      ValuePrinter printer;
      connection.Execute(statement, printer, Connection::Encoding::kBinary);
    } catch (const Interrupted&) {
      return;
    } catch (const OutputClosed&) {
      return;
    }
  });
}

}  // namespace weir::cli
