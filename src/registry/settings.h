// The compatibility level and the mode: of the whole registry, or of a subject. Each is one state
// entry of the log. Thread-safe.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weir::table {
class Store;
}

namespace weir::registry {

enum class Setting { kCompatibility, kMode };

// Throws a Refusal for a name that no subject may have.
void CheckSubjectName(std::string_view subject);

// An empty subject stands for the whole registry.
class Settings {
 public:
  explicit Settings(table::Store& store) : store_(store) {}

  // The subject's, else the registry's, else the default.
  std::string InForce(Setting setting, std::string_view subject) const;

  // Throws a Refusal if the subject has none of its own.
  std::string Own(Setting setting, std::string_view subject) const;

  // Returns it in capitals. Throws a Refusal for a value that the setting cannot have.
  std::string Set(Setting setting, std::string_view subject, std::string_view value);

  void Erase(Setting setting, std::string_view subject);

 private:
  table::Store& store_;
};

}  // namespace weir::registry
