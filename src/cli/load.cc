#include <chrono>

#include "base/error.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/display.h"
#include "cli/interrupt.h"
#include "cli/json_lines.h"
#include "cli/progress.h"
#include "cli/table_name.h"

namespace weir::cli {
namespace {

// All of the file or none of it. Returns the number of records.
int64_t LoadFile(Connection& connection, const std::string& statement, const std::string& path) {
  Input input(path);
  RequireJsonLines(input);
  ProgressBar progress(input);
  return connection.CopyIn(statement, [&] {
    const std::string_view piece = input.Read();
    piece.empty() ? progress.Erase() : progress.Update();
    return piece;
  });
}

// So that whoever mends the file knows where to go on from.
void TellWhereItStopped(const LoadArguments& arguments, size_t failed, int64_t records) {
  if (arguments.files.size() == 1) return;
  Tell(fmt::format("stopped at {}; loaded before it: {}, {}", arguments.files[failed],
                   Counted(static_cast<int64_t>(failed), "file"), Counted(records, "record")));
}

}  // namespace

void RunLoad(const Target& target, const LoadArguments& arguments) {
  const std::string statement =
      fmt::format("COPY {} FROM STDIN (FORMAT jsonl)", QuoteTableName(arguments.table));
  for (const std::string& path : arguments.files) Input::RequireReadable(path);

  WithConnection(target, IfMissing::kCreate, [&](Connection& connection) {
    const auto start = std::chrono::steady_clock::now();
    int64_t records = 0;
    for (size_t i = 0; i < arguments.files.size(); ++i) {
      try {
        records += LoadFile(connection, statement, arguments.files[i]);
      } catch (...) {
        TellWhereItStopped(arguments, i, records);
        throw;
      }
    }
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

    // The work is committed, so a Ctrl-C that came too late must not hide that.
    DismissInterrupt();
    Output output;
    output.Write(fmt::format("Loaded {} into {} in {:.1f} s.\n", Counted(records, "record"),
                             ForDisplay(arguments.table).text, elapsed.count()));
    output.Flush();
  });
}

}  // namespace weir::cli
