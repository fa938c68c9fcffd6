// A SQL session with a server, by libpq. The server's notices go to standard error.
//
// Whatever a call throws, Interrupted included, the statement has ended and the session can go on,
// unless it is broken().
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "cli/row_sink.h"

struct pg_conn;

namespace weir::cli {

class Connection {
 public:
  enum class Encoding { kText, kBinary };
  enum class Transaction { kNone, kOpen, kFailed };

  // `url` is postgresql://... or HOST:PORT.
  static Connection Open(const std::string& url);

  // By the Unix socket in the directory that `directory_fd` holds open, for as long as the
  // connection lives. Nothing, and the reason in `refusal`, if no server accepts it.
  static std::optional<Connection> TryOpenSocket(int directory_fd, std::string& refusal);

  // One statement. Throws kNotFound if it names a table or namespace that does not exist.
  void Execute(const std::string& statement, RowSink& sink, Encoding encoding = Encoding::kText);

  // Runs a COPY FROM STDIN on what `next` returns until that is empty. If `next` throws, nothing is
  // committed. `notify` gets the server's notices. Returns the number of records.
  int64_t CopyIn(const std::string& statement, const std::function<std::string_view()>& next,
                 std::function<void(std::string_view)> notify);

  Transaction transaction() const;
  bool broken() const;

 private:
  explicit Connection(const std::string& target);

  bool AwaitConnected();
  void AwaitResult(RowSink& sink);
  void ReadRows(RowSink& sink);
  void Abandon();
  [[noreturn]] void FailConnection() const;

  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
};

}  // namespace weir::cli
