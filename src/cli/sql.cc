#include <unistd.h>

#include <iostream>

#include "base/error.h"
#include "base/release.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/interrupt.h"
#include "cli/line_editor.h"
#include "cli/script.h"

namespace weir::cli {
namespace {

constexpr std::string_view kShellHelp =
    "End a statement with a semicolon. Ctrl-C cancels it, and Ctrl-D or \\q leaves.\n"
    "  SHOW TABLES;  DESCRIBE t;  SELECT * FROM t LIMIT 10;  TAIL t;\n";

class Runner {
 public:
  Runner(Connection& connection, ResultFormat format) : connection_(connection), format_(format) {}

  void RunText(std::string_view text) {
    Script script;
    script.Add(text);
    script.End();
    RunReady(script);
  }

  void RunFile(const std::string& path) {
    Input input(path);
    Script script;
    for (std::string_view piece = input.Read(); !piece.empty(); piece = input.Read()) {
      if (piece.find('\0') != std::string_view::npos) {
        throw Error(ErrorKind::kInvalid, "{} is not UTF-8 text; it may be UTF-16", input.name());
      }
      script.Add(piece);
      RunReady(script, input.name());
    }
    script.End();
    RunReady(script, input.name());
  }

  void RunShell() {
    LineEditor editor;
    std::cerr << fmt::format("Weir {}. Type \\? for help.\n", ReleaseName());
    for (;;) {
      try {
        if (!RunEntry(editor)) return;
      } catch (const Interrupted&) {
        if (!DismissInterrupt()) throw;
        std::cerr << '\n';
      } catch (const Error& error) {
        if (connection_.broken()) throw;
        Tell(error.what());
      }
    }
  }

 private:
  // Stops at the first that fails.
  void RunReady(Script& script, std::string_view file = {}) {
    while (const std::optional<Script::Statement> statement = script.Next()) {
      try {
        Output output;
        connection_.Execute(statement->text, *MakePrinter(format_, output));
      } catch (const Error& error) {
        if (file.empty()) throw;
        throw Error(error.kind(), "{}, line {}: {}", file, statement->line, error.what());
      }
    }
  }

  std::string Prompt(bool continues) const {
    const Connection::Transaction transaction = connection_.transaction();
    std::string_view mark = transaction == Connection::Transaction::kOpen ? "*" : "";
    if (transaction == Connection::Transaction::kFailed) mark = "!";
    return fmt::format("{}{}> ", continues ? " ..." : "weir", mark);
  }

  // Reads lines until they make whole statements, and runs those. False when the user leaves.
  bool RunEntry(LineEditor& editor) {
    Script script;
    std::string entry;
    do {
      const std::optional<std::string> line = editor.Read(Prompt(script.unfinished()));
      if (!line) {
        std::cerr << '\n';
        return false;
      }
      const std::string word = FoldCase(Trim(std::string_view(*line).substr(0, line->find(';'))));
      if (entry.empty() && (word == "\\q" || word == "quit" || word == "exit")) return false;
      if (entry.empty() && (word.starts_with('\\') || word == "help")) {
        std::cerr << kShellHelp;
        return true;
      }
      entry += *line;
      script.Add(*line);
    } while (script.unfinished());
    if (!Trim(entry).empty()) editor.Remember(std::string(Trim(entry)));
    RunReady(script);
    return true;
  }

  Connection& connection_;
  const ResultFormat format_;
};

}  // namespace

void RunSql(const Target& target, const SqlArguments& arguments) {
  for (const SqlArguments::Source& source : arguments.sources) {
    if (source.is_file) Input::RequireReadable(source.text);
  }
  WithConnection(target, IfMissing::kCreate, [&](Connection& connection) {
    Runner runner(connection, arguments.format);
    for (const SqlArguments::Source& source : arguments.sources) {
      source.is_file ? runner.RunFile(source.text) : runner.RunText(source.text);
    }
    if (arguments.sources.empty()) {
      const bool on_terminal = isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0;
      on_terminal ? runner.RunShell() : runner.RunFile(std::string(kStandardInput));
    }
    if (connection.transaction() != Connection::Transaction::kNone) {
      Tell("a transaction was still open, and is rolled back");
    }
  });
}

}  // namespace weir::cli
