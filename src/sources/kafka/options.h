// What CREATE SOURCE ... FROM KAFKA may say.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sources/source.h"

namespace re2 {
class RE2;
}

namespace weir::sources::kafka {

// Regular expressions with commas between. A name must match one of them whole.
class Patterns {
 public:
  Patterns(std::string_view option, std::string_view text);

  bool empty() const { return patterns_.empty(); }
  bool Match(std::string_view name) const;

 private:
  std::vector<std::shared_ptr<const re2::RE2>> patterns_;
};

struct Options {
  // Throws kInvalid, and quotes no secret.
  explicit Options(const OptionTexts& texts);

  // `text` with each secret of these options replaced.
  std::string WithoutSecrets(std::string text) const;

  std::string brokers;
  Patterns topics;
  Patterns groups;

  // For librdkafka. None of them names a file or a program of the server's.
  std::map<std::string, std::string> settings;
};

}  // namespace weir::sources::kafka
