#include "catalog/postgres_connection.h"

#include <libpq-fe.h>
#include <poll.h>

#include <array>
#include <sstream>
#include <vector>

#include "catalog/catalog.h"
#include "catalog/postgres_catalog.h"

namespace weir::catalog {
namespace {

using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

constexpr int kSilenceLimitMs = 30'000;
constexpr int kText = 0;
constexpr int kBinary = 1;

// The log is trimmed once a commit returns, so it must be durable. The keepalives free the
// session's lock soon after this machine has died.
constexpr std::string_view kSessionSettings = R"(
  SELECT set_config(name, value, false) FROM pg_settings JOIN (VALUES
    ('default_transaction_isolation', 'read committed'), ('idle_session_timeout', '0'),
    ('lock_timeout', '5s'), ('client_min_messages', 'error'), ('tcp_keepalives_idle', '15'),
    ('tcp_keepalives_interval', '5'), ('tcp_keepalives_count', '3'),
    ('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'))
  ) AS wanted (name, value) USING (name))";

pg_conn* Connect(const std::string& url) {
  // What the URL says overrides what comes before it.
  const std::array<const char*, 8> keys = {
      "connect_timeout", "tcp_user_timeout", "keepalives_idle", "fallback_application_name",
      "gssencmode",      "dbname",           "client_encoding", nullptr};
  const std::array<const char*, 8> values = {"5",       "30000",     "15",   "weir",
                                             "disable", url.c_str(), "UTF8", nullptr};
  return PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/1);
}

void VisitRows(const PGresult* result, const Database::RowVisitor& visit) {
  std::vector<std::string_view> row(PQnfields(result));
  for (int at = 0; at < PQntuples(result); ++at) {
    for (int column = 0; column < std::ssize(row); ++column) {
      row[column] =
          std::string_view(PQgetvalue(result, at, column), PQgetlength(result, at, column));
    }
    visit(row);
  }
}

}  // namespace

PostgresConnection::PostgresConnection(const std::string& url)
    : name_(WithoutSecrets(url)), connection_(Connect(url), PQfinish) {
  if (PQstatus(connection_.get()) != CONNECTION_OK) {
    throw Refused(Explain(PQerrorMessage(connection_.get())));
  }
  PQsetNoticeReceiver(connection_.get(), [](void*, const PGresult*) {}, nullptr);
  Run(kSessionSettings);
}

void PostgresConnection::Run(std::string_view sql,
                             std::initializer_list<Database::Parameter> parameters,
                             const Database::RowVisitor& visit) {
  std::vector<const char*> values;
  std::vector<int> sizes;
  std::vector<int> formats;
  for (const auto& [bytes, is_blob] : parameters) {
    values.push_back(bytes.data());  // Of a std::string, so text ends in a zero.
    sizes.push_back(static_cast<int>(bytes.size()));
    formats.push_back(is_blob ? kBinary : kText);
  }
  PGconn* connection = connection_.get();
  if (PQsendQueryParams(connection, std::string(sql).c_str(), static_cast<int>(values.size()),
                        nullptr, values.data(), sizes.data(), formats.data(), kBinary) == 0) {
    throw ConnectionLost(Explain(PQerrorMessage(connection)));
  }
  AwaitResult();
  const Result result(PQgetResult(connection), PQclear);
  AwaitResult();
  const Result end(PQgetResult(connection), PQclear);
  if (end || PQstatus(connection) != CONNECTION_OK) {
    throw ConnectionLost(Explain(PQerrorMessage(connection)));
  }
  if (PQresultStatus(result.get()) == PGRES_FATAL_ERROR) {
    const char* cause = PQresultErrorField(result.get(), PG_DIAG_MESSAGE_PRIMARY);
    throw Refused(Explain(cause != nullptr ? cause : PQerrorMessage(connection)));
  }
  if (visit) VisitRows(result.get(), visit);
}

std::string PostgresConnection::Ask(std::string_view sql,
                                    std::initializer_list<Database::Parameter> parameters) {
  std::string answer;
  Run(sql, parameters, [&](Database::Row row) { answer = row[0]; });
  return answer;
}

void PostgresConnection::AwaitResult() {
  while (PQisBusy(connection_.get()) != 0) {
    pollfd socket{PQsocket(connection_.get()), POLLIN, 0};
    if (poll(&socket, 1, kSilenceLimitMs) == 0) {
      throw ConnectionLost(Explain(fmt::format("no answer in {} seconds", kSilenceLimitMs / 1000)));
    }
    if (PQconsumeInput(connection_.get()) == 0) {
      throw ConnectionLost(Explain(PQerrorMessage(connection_.get())));
    }
  }
}

std::string PostgresConnection::Explain(std::string_view cause) const {
  std::string message = fmt::format("cannot use the catalog {}:", name_);
  std::istringstream words{std::string(cause)};
  for (std::string word; words >> word;) message += " " + word;
  return message;
}

}  // namespace weir::catalog
