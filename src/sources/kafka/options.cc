#include "sources/kafka/options.h"

#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "queue/topic_config.h"
#include "sql/names.h"

namespace weir::sources::kafka {
namespace {

struct PassedOption {
  std::string_view name;
  std::string_view setting;
  std::string_view needs;  // A word of `security_protocol`.
  bool secret = false;
};

constexpr auto kPassedOptions = std::to_array<PassedOption>({
    {"security_protocol", "security.protocol", ""},
    {"sasl_mechanism", "sasl.mechanisms", "sasl"},
    {"sasl_username", "sasl.username", "sasl"},
    {"sasl_password", "sasl.password", "sasl", true},
    {"ssl_ca", "ssl.ca.pem", "ssl"},
    {"ssl_certificate", "ssl.certificate.pem", "ssl"},
    {"ssl_key", "ssl.key.pem", "ssl", true},
    {"ssl_key_password", "ssl.key.password", "ssl", true},
});

std::string TextOr(const OptionTexts& texts, const char* option, std::string_view absent) {
  const auto found = texts.find(option);
  return found == texts.end() ? std::string(absent) : found->second;
}

std::string RequiredText(const OptionTexts& texts, const char* option, std::string_view example) {
  std::string text = TextOr(texts, option, "");
  if (!text.empty()) return text;
  throw Error(ErrorKind::kInvalid, "this Kafka source needs {} = '{}'", option, example);
}

void RequireChoice(std::string_view option, std::string_view value, std::string_view choices) {
  if (std::ranges::count(queue::SplitList(choices), value) > 0) return;
  throw Error(ErrorKind::kInvalid, "{} must be one of {}", option, choices);
}

}  // namespace

Patterns::Patterns(std::string_view option, std::string_view text) {
  for (const std::string_view item : queue::SplitList(text)) {
    if (item.empty()) continue;
    patterns_.push_back(std::make_shared<const re2::RE2>(item, re2::RE2::Quiet));
    if (patterns_.back()->ok()) continue;
    throw Error(ErrorKind::kInvalid, "{} must be regular expressions such as 'orders.*, users': {}",
                option, patterns_.back()->error());
  }
}

bool Patterns::Match(std::string_view name) const {
  return std::ranges::any_of(patterns_,
                             [&](const auto& each) { return re2::RE2::FullMatch(name, *each); });
}

Options::Options(const OptionTexts& texts)
    : brokers(RequiredText(texts, "brokers", "host:9092")),
      topics("topics", RequiredText(texts, "topics", "orders.*")),
      groups("groups", TextOr(texts, "groups", ".*")) {
  if (brokers.find_first_of("@/") != std::string::npos) {
    throw Error(ErrorKind::kInvalid, "brokers must be like 'host:9092,other:9092'");
  }
  const std::string protocol = FoldCase(TextOr(texts, "security_protocol", "plaintext"));
  RequireChoice("security_protocol", protocol, "plaintext, ssl, sasl_plaintext, sasl_ssl");
  for (const auto& [option, text] : texts) {
    if (option == "brokers" || option == "topics" || option == "groups") continue;
    const auto* passed = std::ranges::find(kPassedOptions, option, &PassedOption::name);
    if (passed == kPassedOptions.end()) {
      throw Error(ErrorKind::kInvalid,
                  "a Kafka source has no option {}; use brokers, topics, groups, {}", option,
                  fmt::join(std::views::transform(kPassedOptions, &PassedOption::name), ", "));
    }
    if (protocol.find(passed->needs) == std::string::npos) {
      throw Error(ErrorKind::kInvalid, "{} needs a security_protocol with {}", option,
                  passed->needs);
    }
    settings[std::string(passed->setting)] = text;
  }
  settings["bootstrap.servers"] = brokers;
  if (!protocol.starts_with("sasl")) return;

  // The other mechanisms would use the server's own account, or run a program.
  const std::string mechanism = sql::UpperCase(TextOr(texts, "sasl_mechanism", "PLAIN"));
  RequireChoice("sasl_mechanism", mechanism, "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512");
  settings["sasl.mechanisms"] = mechanism;
  RequiredText(texts, "sasl_username", "name");
  RequiredText(texts, "sasl_password", "secret");
}

std::string Options::WithoutSecrets(std::string text) const {
  for (const PassedOption& option : kPassedOptions) {
    const auto given = settings.find(std::string(option.setting));
    if (!option.secret || given == settings.end() || given->second.empty()) continue;
    re2::RE2::GlobalReplace(&text, re2::RE2::QuoteMeta(given->second), "***");
  }
  return text;
}

}  // namespace weir::sources::kafka
