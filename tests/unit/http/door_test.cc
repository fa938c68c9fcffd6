#include "http/door.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/test_store.h"
#include "table/lake_freshness.h"
#include "table/transaction.h"
#include "unit/net/connect.h"

namespace weir::http {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

const std::string kTables = "/v1/namespaces/main/tables";

auto Answers(int status, const std::string& text = "") {
  return AllOf(StartsWith(fmt::format("HTTP/1.1 {} ", status)), HasSubstr(text));
}

class HttpDoor : public testing::Test, protected test::TestStore {
 protected:
  HttpDoor() { Open({}); }

  void Open(const Limits& limits, const std::optional<S3Address>& s3 = {}) {
    net::Listener listener = net::ListenOnLoopback();
    port = listener.address.port;
    door.emplace(std::move(listener), *store, DoorOptions{.limits = limits, .s3 = s3});
  }

  // All that the server says until it closes the connection.
  std::string Send(const std::string& bytes) const {
    net::Socket socket(net::ConnectTo(port));
    socket.Write(bytes);
    return net::ReadToEnd(socket);
  }

  std::string Ask(const std::string& method, const std::string& target, std::string headers = "",
                  const std::string& body = "") const {
    if (!body.empty()) headers += fmt::format("Content-Length: {}\r\n", body.size());
    return Send(fmt::format("{} {} HTTP/1.1\r\nConnection: close\r\n{}\r\n{}", method, target,
                            headers, body));
  }

  std::string Get(const std::string& target, const std::string& headers = "") const {
    return Ask("GET", target, headers);
  }

  uint16_t port = 0;
  std::optional<Door> door;
};

TEST_F(HttpDoor, AnswersPipelinedRequestsInOrder) {
  Produce("t", {"{}"});
  const std::string post = "POST " + kTables + "/t/metrics HTTP/1.1\r\n";
  EXPECT_THAT(
      Send("GET /health HTTP/1.1\r\n\r\n" + post + "Content-Length: 2\r\n\r\n{}" + post +
           "Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\nGET /no HTTP/1.0\r\n\r\n"),
      ContainsRegex("200 OK.*\"ok\".*204 No Content.*204 No Content.*404 Not Found"));
}

TEST_F(HttpDoor, AsksForABodyThatTheClientHoldsBack) {
  net::Socket socket(net::ConnectTo(port));
  socket.Write("GET /health HTTP/1.1\r\nConnection: close\r\nExpect: 100-continue\r\n");
  socket.Write("Content-Length: 1\r\n\r\n");
  EXPECT_EQ(socket.ReadSome(100), "HTTP/1.1 100 Continue\r\n\r\n");
  socket.Write("x");
  EXPECT_THAT(net::ReadToEnd(socket), Answers(200));
}

TEST_F(HttpDoor, LeavesTheBodyOutForHead) {
  EXPECT_THAT(Ask("HEAD", "/health"), AllOf(Answers(200, "Length: 15"), EndsWith("\r\n\r\n")));
  EXPECT_THAT(Ask("HEAD", kTables + "/none"), AllOf(Answers(404), EndsWith("\r\n\r\n")));
}

TEST_F(HttpDoor, RefusesWhatIsMalformedOrTooLarge) {
  EXPECT_THAT(Send("\x16\x03\x01 not HTTP\r\n\r\n"), Answers(400, "plain HTTP/1.1"));
  for (const char* target : {"/%", "/%4", "/%zz", "/?a=%-1", "health"}) {
    EXPECT_THAT(Get(target), Answers(400)) << target;
  }
  EXPECT_THAT(Get("/", "Big: " + std::string(20'000, 'x') + "\r\n"), Answers(431, "16"));
  EXPECT_THAT(Ask("POST", "/", "Content-Length: 99999999999\r\n"), Answers(413, "4"));
  const std::string chunked = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
  EXPECT_THAT(Send(chunked + "1;" + std::string(40'000, 'x')), Answers(400));
  EXPECT_THAT(Send(chunked + "0\r\nBig: " + std::string(40'000, 'x')), Answers(431));
  EXPECT_THAT(Ask("PUT", "/health"), Answers(405, "Allow: GET"));
}

TEST_F(HttpDoor, LimitsConnections) {
  Open({.max_connections = 1});
  net::Socket first(net::ConnectTo(port));
  first.Write("GET /health HTTP/1.1\r\n\r\n");
  ASSERT_THAT(first.ReadSome(100), Answers(200));
  EXPECT_THAT(Send(""), Answers(503, "limit of 1 connections"));
}

TEST_F(HttpDoor, ClosesAConnectionThatStalls) {
  Open({.idle_timeout = 10ms});
  EXPECT_EQ(Send("GET /hea"), "");
}

TEST_F(HttpDoor, AnswersOnLoopbackOnlyToLocalNames) {
  for (const std::string host : {"localhost", "LOCALHOST:80", "127.0.0.1:8181", "[::1]:8181"}) {
    EXPECT_THAT(Get("/", "Host: " + host + "\r\n"), Answers(200, "uri=http://" + host));
  }
  for (const std::string host : {"example.test", "localhost.test", "127.0.0.1.test:8181"}) {
    EXPECT_THAT(Get("/v1/config", "Host: " + host + "\r\n"), Answers(403, host));
  }
}

TEST_F(HttpDoor, FlushesBeforeItComparesTags) {
  Produce("t", {R"({"n":1})"});
  const std::string first = Get(kTables + "/t");
  EXPECT_THAT(first, Answers(200, R"("total-records":"1")"));
  const size_t start = first.find("ETag: ") + 6;
  const std::string condition =
      "If-None-Match: " + first.substr(start, first.find('\n', start) + 1 - start);
  EXPECT_THAT(Get(kTables + "/t", condition), AllOf(Answers(304), EndsWith("\r\n\r\n")));
  Produce("t", {R"({"n":2})"});
  EXPECT_THAT(Get(kTables + "/t", condition), Answers(200, R"("total-records":"2")"));
}

TEST_F(HttpDoor, ReportsAFullDiskRatherThanOldData) {
  Produce("t", {R"({"n":1})"});
  ASSERT_THAT(Get(kTables + "/t"), Answers(200));
  files.SetCapacity(files.used_bytes() + 1000);
  EXPECT_THAT(Get(kTables + "/t"), Answers(200));
  Produce("t", {R"({"n":2})"});
  EXPECT_THAT(Get(kTables + "/t"), Answers(503, "No space left"));
  files.SetCapacity(1_GiB);
  EXPECT_THAT(Get(kTables + "/t"), Answers(200, R"("total-records":"2")"));
}

TEST_F(HttpDoor, NamesWhatIsMissingWithTheSpecificationsExceptions) {
  Produce("t", {"{}"});
  EXPECT_THAT(Get("/v1/namespaces/main%1Ft/tables/snapshots"),
              Answers(404, R"(main.t.snapshots","type":"NoSuchTableException","code":404)"));
  EXPECT_THAT(Get(kTables + "/%22%ff+"), Answers(404, "main.\\\"\uFFFD "));
  EXPECT_THAT(Get(kTables + "/none%24errors"), Answers(404, "NoSuchTableException"));
  EXPECT_THAT(Get(kTables + "/T%24errors"), Answers(200, R"("name":"reason")"));
  for (const char* target : {"/none", "/none/tables", "?parent=none"}) {
    EXPECT_THAT(Get(std::string("/v1/namespaces") + target), Answers(404, "NoSuchNamespace"));
  }
  EXPECT_THAT(Get("/v1/namespaces?parent=main"), Answers(200, R"({"namespaces":[]})"));
  EXPECT_THAT(Ask("DELETE", kTables + "/t"), Answers(403, "ForbiddenException"));
}

TEST_F(HttpDoor, TakesNoChangeFromAnotherSite) {
  const auto create = [&](const std::string& headers) {
    const std::string body = R"({"namespace":["made"]})";
    return Ask("POST", "/v1/namespaces", "Host: localhost:1\r\n" + headers, body);
  };
  for (const std::string origin : {"https://example.test", "http://localhost:2", "null"}) {
    EXPECT_THAT(create("Origin: " + origin + "\r\n"), Answers(403, origin));
  }
  for (const std::string type : {"Text/Plain; a=b", "application/x-www-form-urlencoded",
                                 "multipart/form-data; boundary=x"}) {
    EXPECT_THAT(create("Content-Type: " + type + "\r\n"), Answers(415, "application/json"));
  }
  EXPECT_THAT(create("Origin: http://localhost:1\r\n"), Answers(200, "made"));
}

TEST_F(HttpDoor, TakesLargeBodiesInTurn) {
  Open({.small_body_bytes = 10, .large_bodies_bytes = 100});
  const std::string half(50, ' ');
  const std::string start =
      "GET /health HTTP/1.1\r\nConnection: close\r\nContent-Length: 100\r\n\r\n" + half;
  net::Socket first(net::ConnectTo(port));
  net::Socket second(net::ConnectTo(port));
  first.Write(start);
  second.Write(start);
  EXPECT_THAT(Get("/health"), Answers(200));
  first.Write(half);
  second.Write(half);
  EXPECT_THAT(net::ReadToEnd(first), Answers(200));
  EXPECT_THAT(net::ReadToEnd(second), Answers(200));
}

TEST_F(HttpDoor, SpacesFlushesByLakeFreshness) {
  Produce("t", {R"({"n":1})"});
  table::Transaction altering(*store);
  altering.AlterTable(store->FindOrCreateTopic("t"),
                      [](auto& definition) { table::SetLakeFreshness(definition, 10s); });
  altering.Commit();
  const auto second_record = HasSubstr(R"("total-records":"2")");

  EXPECT_THAT(Get(kTables + "/t"), Answers(200, R"("total-records":"1")"));
  Produce("t", {R"({"n":2})"});
  clock.Advance(9s);
  EXPECT_THAT(Get(kTables + "/t"), AllOf(Answers(200), Not(second_record)));
  clock.Advance(1s);
  EXPECT_THAT(Get(kTables + "/t"), second_record);
}

TEST_F(HttpDoor, TellsEnginesWhereS3IsButNoSecret) {
  Open({}, S3Address{"http://user:secret@127.0.0.1:9000", "north"});
  EXPECT_THAT(Get("/v1/config"),
              Answers(200, R"("defaults":{"client.region":"north","s3.endpoint":)"
                           R"("http://127.0.0.1:9000","s3.path-style-access":"true"})"));
}

}  // namespace
}  // namespace weir::http
