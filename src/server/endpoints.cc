#include "server/endpoints.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/release.h"

namespace weir::server {
namespace {

// An address that was bound holds nothing that JSON escapes.
std::string ToJson(const std::optional<net::Address>& address) {
  return address ? fmt::format("\"{}\"", address->ToString()) : "null";
}

// "Every interface" is not an address to connect to.
std::string Reachable(net::Address address) {
  if (address.host == "0.0.0.0") address.host = "127.0.0.1";
  if (address.host == "::") address.host = "::1";
  return address.ToString();
}

std::string QuoteForShell(const std::string& word) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '/' || c == '.' || c == '-' || c == '_';
  };
  if (std::ranges::all_of(word, plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return quoted + "'";
}

}  // namespace

std::string EndpointsJson(const Endpoints& endpoints, int pid) {
  return fmt::format(R"({{"pid": {}, "kafka": {}, "postgres": {}, "http": {}}})"
                     "\n",
                     pid, ToJson(endpoints.kafka), ToJson(endpoints.postgres),
                     ToJson(endpoints.http));
}

std::string HowToConnect(const Endpoints& endpoints, const std::string& directory) {
  std::string text = fmt::format("Weir {} is ready.\n\n", ReleaseName());
  if (endpoints.kafka) {
    text += fmt::format("  Kafka      bootstrap.servers={}\n", Reachable(*endpoints.kafka));
  }
  text += fmt::format("  Shell      weir sql --data {}\n", QuoteForShell(directory));
  if (endpoints.postgres) {
    text += fmt::format("  SQL        psql postgresql://weir@{}/weir\n",
                        Reachable(*endpoints.postgres));
  }
  if (endpoints.http) {
    // Spark's cache of a table expires only when unused, so a busy table would never refresh.
    text += fmt::format(
        "  PyIceberg  load_catalog(\"weir\", type=\"rest\", uri=\"http://{0}\")\n"
        "  Spark      --conf spark.sql.catalog.weir=org.apache.iceberg.spark.SparkCatalog \\\n"
        "             --conf spark.sql.catalog.weir.type=rest \\\n"
        "             --conf spark.sql.catalog.weir.uri=http://{0} \\\n"
        "             --conf spark.sql.catalog.weir.cache-enabled=false\n",
        Reachable(*endpoints.http));
  }
  return text + "\n";
}

}  // namespace weir::server
