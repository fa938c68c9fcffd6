// Asks one web server for documents.
#pragma once

#include <string>
#include <string_view>

namespace weir::registry {

// Follows no redirect. No message of its own shows the URL's user or password. Thread-safe.
class HttpClient {
 public:
  struct Answer {
    long status = 0;
    std::string body;
  };

  // Throws kInvalid unless `base_url` is an http or https one.
  explicit HttpClient(const std::string& base_url);

  // `target` starts with a slash. Throws kUnavailable if no answer comes within a few seconds.
  Answer Get(std::string_view target) const;

  static std::string Escape(std::string_view segment);

  // The URL, less its user and password.
  const std::string& name() const { return name_; }

 private:
  std::string base_url_;
  std::string name_;
};

}  // namespace weir::registry
