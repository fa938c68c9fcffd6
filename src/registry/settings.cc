#include "registry/settings.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "codec/utf8.h"
#include "registry/errors.h"
#include "table/store.h"

namespace weir::registry {
namespace {

constexpr size_t kMaxSubjectBytes = 512;
constexpr size_t kMaxSettings = 20'000;

// The first of each is the default.
constexpr std::string_view kLevels[] = {
    "BACKWARD", "BACKWARD_TRANSITIVE", "FORWARD", "FORWARD_TRANSITIVE",
    "FULL",     "FULL_TRANSITIVE",     "NONE"};
constexpr std::string_view kModes[] = {"READWRITE", "READONLY", "IMPORT"};

struct SettingRules {
  std::string_view name;
  std::span<const std::string_view> values;
  Code invalid;
  Code absent;

  std::string KeyOf(std::string_view subject) const {
    return fmt::format("registry/{}/{}", name, subject);
  }
};

SettingRules RulesOf(Setting setting) {
  if (setting == Setting::kMode) return {"mode", kModes, Code::kInvalidMode, Code::kNoSubjectMode};
  return {"compatibility", kLevels, Code::kInvalidLevel, Code::kNoSubjectLevel};
}

}  // namespace

void CheckSubjectName(std::string_view subject) {
  if (!subject.empty() && subject.size() <= kMaxSubjectBytes && codec::IsUtf8(subject) &&
      EscapeControls(subject) == subject) {
    return;
  }
  throw Refusal(Code::kInvalidSubject,
                "a subject's name is 1 to {} bytes of UTF-8, with no control character",
                kMaxSubjectBytes);
}

std::string Settings::InForce(Setting setting, std::string_view subject) const {
  const SettingRules rules = RulesOf(setting);
  if (const auto own = store_.GetState(rules.KeyOf(subject))) return *own;
  return store_.GetState(rules.KeyOf("")).value_or(std::string(rules.values[0]));
}

std::string Settings::Own(Setting setting, std::string_view subject) const {
  const SettingRules rules = RulesOf(setting);
  if (subject.empty() || store_.GetState(rules.KeyOf(subject))) return InForce(setting, subject);
  throw Refusal(rules.absent, "Subject '{}' has no {} of its own.", subject, rules.name);
}

std::string Settings::Set(Setting setting, std::string_view subject, std::string_view value) {
  const SettingRules rules = RulesOf(setting);
  const auto found = std::ranges::find(rules.values, FoldCase(value), FoldCase);
  if (found == rules.values.end()) {
    throw Refusal(rules.invalid, "the {} is one of {}", rules.name, fmt::join(rules.values, ", "));
  }
  if (!subject.empty()) CheckSubjectName(subject);
  if (!store_.GetState(rules.KeyOf(subject)) &&
      store_.ListState(rules.KeyOf("")).size() >= kMaxSettings) {
    throw Refusal(Code::kNotPermitted, "at most {} subjects may have a {} of their own",
                  kMaxSettings, rules.name);
  }
  store_.Commit({table::StateEntry(rules.KeyOf(subject), *found)});
  return std::string(*found);
}

void Settings::Erase(Setting setting, std::string_view subject) {
  const std::string key = RulesOf(setting).KeyOf(subject);
  if (store_.GetState(key)) store_.Commit({table::StateEntry(key, std::nullopt)});
}

}  // namespace weir::registry
