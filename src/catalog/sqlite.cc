#include "catalog/sqlite.h"

#include <sqlite3.h>

#include <vector>

#include "base/descriptor.h"
#include "base/error.h"
#include "catalog/catalog.h"

namespace weir::catalog {
namespace {

// Engines that read the file directly take its locks for moments.
constexpr int kBusyTimeoutMs = 5000;

std::vector<std::string_view> CurrentRow(sqlite3_stmt* statement) {
  std::vector<std::string_view> row(sqlite3_column_count(statement));
  for (int i = 0; i < std::ssize(row); ++i) {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, i));
    if (bytes != nullptr) row[i] = {bytes, static_cast<size_t>(sqlite3_column_bytes(statement, i))};
  }
  return row;
}

}  // namespace

void Sqlite::Closer::operator()(sqlite3* database) const { sqlite3_close(database); }
void Sqlite::Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Sqlite::Sqlite(std::string path) : path_(std::move(path)) {
  sqlite3* database = nullptr;
  const int code =
      sqlite3_open_v2(path_.c_str(), &database,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  database_.reset(database);
  Check(code);
  sqlite3_busy_timeout(database, kBusyTimeoutMs);

  // The journal's files keep their disk space between runs, so a full disk does not stop the next
  // run from opening the database.
  int persist = 1;
  sqlite3_file_control(database, "main", SQLITE_FCNTL_PERSIST_WAL, &persist);
}

void Sqlite::Run(std::string_view sql, std::initializer_list<Parameter> parameters,
                 const RowVisitor& visit) {
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> running(Prepare(sql), sqlite3_reset);
  int index = 0;
  for (const auto& [bytes, is_blob] : parameters) {
    ++index;
    Check(is_blob ? sqlite3_bind_blob64(running.get(), index, bytes.data(), bytes.size(), nullptr)
                  : sqlite3_bind_text64(running.get(), index, bytes.data(), bytes.size(), nullptr,
                                        SQLITE_UTF8));
  }
  int code = SQLITE_OK;
  while ((code = sqlite3_step(running.get())) == SQLITE_ROW) {
    if (visit) visit(CurrentRow(running.get()));
  }
  Check(code);
}

bool Sqlite::Transact(const std::function<bool()>& work) {
  Run("BEGIN IMMEDIATE");
  try {
    const bool keep = work();
    Run(keep ? "COMMIT" : "ROLLBACK");
    return keep;
  } catch (...) {
    RollBack();
    throw;
  }
}

sqlite3_stmt* Sqlite::Prepare(std::string_view sql) {
  auto& prepared = statements_[sql];
  if (!prepared) {
    sqlite3_stmt* statement = nullptr;
    Check(sqlite3_prepare_v3(database_.get(), sql.data(), static_cast<int>(sql.size()),
                             SQLITE_PREPARE_PERSISTENT, &statement, nullptr));
    prepared.reset(statement);
  }
  return prepared.get();
}

void Sqlite::Check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_DONE) return;
  std::string cause = sqlite3_errmsg(database_.get());
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
    throw Error(ErrorKind::kCorrupt, "the catalog {} is damaged: {}", path_, cause);
  }
  const int number = sqlite3_system_errno(database_.get());
  if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && number != 0) {
    cause += fmt::format(" ({})", DescribeErrno(number));
  }
  if (code == SQLITE_BUSY) cause += " by another program";
  const std::string message = fmt::format("cannot use the catalog {}: {}", path_, cause);
  if (code == SQLITE_FULL || code == SQLITE_BUSY) throw Refused(message);
  throw Error(ErrorKind::kUnavailable, "{}", message);
}

// After some failures SQLite has rolled back already.
void Sqlite::RollBack() const {
  if (sqlite3_get_autocommit(database_.get()) == 0) {
    sqlite3_exec(database_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

}  // namespace weir::catalog
