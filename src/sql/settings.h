// One session's settings, under PostgreSQL's names. As there, a rollback undoes a SET.
//
// A setting that Weir cannot honour takes only the values that describe what Weir does.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sql/command.h"

namespace weir::sql {

// The release of PostgreSQL whose protocol and manners clients may assume.
inline constexpr std::string_view kPostgresVersion = "16.0";

inline constexpr std::string_view kTimeZoneSetting = "TimeZone";
inline constexpr std::string_view kSearchPathSetting = "search_path";
inline constexpr std::string_view kIsolationSetting = "transaction_isolation";
inline constexpr std::string_view kReadOnlySetting = "transaction_read_only";

// The setting's own spelling, given any letter case.
std::optional<std::string> FindSettingName(std::string_view name);

class Settings {
 public:
  using Values = std::map<std::string, std::string, std::less<>>;

  Settings();

  // Throws SqlError. The caller checks time zones.
  void Assign(const Assignment& assignment);
  void ResetAll();

  // Ends the transaction. Returns whether that changed a value.
  bool Finish(bool commit);

  // `name` has its own spelling.
  const std::string& Get(std::string_view name) const;
  Values All() const;

  bool repeatable_read() const { return Get(kIsolationSetting) == "repeatable read"; }
  bool read_only() const { return Get(kReadOnlySetting) == "on"; }

  // The schemas that it names in the database `weir`.
  std::vector<std::string> SearchPath() const;

 private:
  // Each overrides the one before.
  Values committed_;
  Values uncommitted_;
  Values local_;
};

}  // namespace weir::sql
