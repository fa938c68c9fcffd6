#include <libpq-fe.h>

#include <map>

#include "base/error.h"
#include "catalog/postgres_catalog.h"

namespace weir::catalog {
namespace {

[[noreturn]] void RefuseUrl() {
  throw Error(ErrorKind::kInvalid,
              "write the catalog as postgresql://user:password@host:5432/database, with special "
              "characters percent-encoded");
}

std::string Encode(std::string_view text) {
  std::string encoded;
  for (const unsigned char c : text) {
    const bool plain =
        std::isalnum(c) != 0 || std::string_view("-._~,").find(c) != std::string::npos;
    encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", c);
  }
  return encoded;
}

// libpq's own message may quote the password.
std::map<std::string, std::string> SettingsThatMayShow(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  if (!options) RefuseUrl();
  std::map<std::string, std::string> settings;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->val != nullptr && *option->dispchar == '\0')
      settings[option->keyword] = option->val;
  }
  return settings;
}

}  // namespace

std::string WithoutSecrets(const std::string& url) {
  if (!url.starts_with("postgresql://") && !url.starts_with("postgres://")) RefuseUrl();
  std::map<std::string, std::string> settings = SettingsThatMayShow(url);

  // With a bare @ or / in it, part of the password is taken for the host, the port or the database.
  if ((settings["host"] + settings["dbname"]).find('@') != std::string::npos ||
      settings["port"].find_first_not_of("0123456789,") != std::string::npos) {
    RefuseUrl();
  }
  const auto take = [&](const char* key, const char* before, const char* after) {
    const auto setting = settings.extract(key);
    return setting && !setting.mapped().empty() ? before + Encode(setting.mapped()) + after : "";
  };
  std::string shown = "postgresql://" + take("user", "", "@");
  if ((settings["host"] + settings["port"]).find_first_of(",:/") == std::string::npos) {
    shown += take("host", "", "");
    shown += take("port", ":", "");
  }
  shown += take("dbname", "/", "");
  for (char separator = '?'; const auto& [key, value] : settings) {
    if (value.empty()) continue;
    shown += fmt::format("{}{}={}", std::exchange(separator, '&'), key, Encode(value));
  }
  return shown;
}

}  // namespace weir::catalog
