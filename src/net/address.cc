#include "net/address.h"

#include <limits>

#include "base/error.h"
#include "base/text.h"

namespace weir::net {

Address Address::Parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (colon == std::string_view::npos || host.empty() ||
      host.find_first_of(bracketed ? "[]/ " : "[]/ :") != std::string_view::npos) {
    throw Error(ErrorKind::kInvalid,
                "\"{}\" is not an address; write HOST:PORT, as in 127.0.0.1:9092 or [::1]:9092",
                text);
  }
  const auto port = ParseInteger(text.substr(colon + 1));
  if (!port || *port < 0 || *port > std::numeric_limits<uint16_t>::max()) {
    throw Error(ErrorKind::kInvalid, "the port in \"{}\" is not a number from 0 to 65535", text);
  }
  return {.host = std::string(host), .port = static_cast<uint16_t>(*port)};
}

std::string Address::ToString() const {
  if (host.find(':') != std::string::npos) return fmt::format("[{}]:{}", host, port);
  return fmt::format("{}:{}", host, port);
}

}  // namespace weir::net
