// Finds the route for a request, and turns what the route throws into an error response.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "http/message.h"

namespace weir::http {

// Thread-safe once its routes are added.
class Router {
 public:
  // The segments of the path that matched the pattern's placeholders, in order.
  using Arguments = std::span<const std::string>;
  using Route = std::function<Response(const Request&, Arguments)>;

  // `pattern` is like "/v1/namespaces/{namespace}". A GET route also answers HEAD, unless that has
  // one of its own.
  void Add(std::string method, std::string_view pattern, Route route);

  Response Dispatch(const Request& request) const;

 private:
  struct Entry {
    std::string method;
    std::vector<std::string> pattern;
    Route route;
  };

  std::vector<Entry> entries_;
};

}  // namespace weir::http
