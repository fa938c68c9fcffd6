#include "http/rest/call.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "iceberg/json_members.h"

namespace weir::http {
namespace {

using nlohmann::json;

// Hexadecimal, which sorts as the name does and needs no escaping.
std::string PageToken(const std::string& name) {
  std::string token;
  AppendHex(FoldCase(name), token);
  return token;
}

// A client that sends no token, not even an empty one, cannot ask for a second page.
size_t PageSize(const Call& call) {
  const std::string asked = call.Parameter("pageSize");
  if (asked.empty()) return SIZE_MAX;
  const int64_t size = ParseInteger(asked).value_or(0);
  if (size < 1) throw Error(ErrorKind::kInvalid, "pageSize must be positive, not \"{}\"", asked);
  return call.request.query.contains("pageToken") ? static_cast<size_t>(size) : SIZE_MAX;
}

}  // namespace

std::string Call::ns() const { return NamespaceFromUrl(arguments[0]); }

json Call::Body() const { return iceberg::ParseJsonObject(request.body); }

std::string Call::Parameter(const std::string& parameter) const {
  const auto found = request.query.find(parameter);
  return found == request.query.end() ? "" : found->second;
}

std::string Call::RequireNamespace(const std::string& wanted) const {
  const auto definitions = store.definitions();
  const std::string* found = definitions->FindNamespace(wanted);
  if (found == nullptr) throw NoSuchNamespace(wanted);
  return *found;
}

RestError NoSuchNamespace(const std::string& ns) {
  return {404, "NoSuchNamespaceException", "Namespace does not exist: " + ns};
}

RestError NoSuchTable(const TableName& name) {
  return {404, "NoSuchTableException", fmt::format("Table does not exist: {}", name)};
}

RestError AlreadyExists(const std::string& message) {
  return {409, "AlreadyExistsException", message};
}

Response JsonResponseOf(const json& body) {
  return JsonResponse(body.dump(-1, ' ', false, json::error_handler_t::replace));
}

std::string NamespaceFromUrl(std::string levels) {
  std::ranges::replace(levels, '\x1f', '.');
  return levels;
}

std::string NamespaceFromJson(const json& object) {
  const std::vector<std::string> levels = iceberg::TextsAt(object, "namespace");
  if (levels.empty()) throw Error(ErrorKind::kInvalid, "\"namespace\" needs at least one level");
  for (const std::string& level : levels) {
    if (!level.empty() && level.find('.') == std::string::npos) continue;
    throw Error(ErrorKind::kInvalid, "\"{}\" cannot be a level of a namespace: it {}", level,
                level.empty() ? "is empty" : "has a dot");
  }
  return fmt::to_string(fmt::join(levels, "."));
}

TableName NameFromJson(const json& identifier) {
  return {NamespaceFromJson(identifier), iceberg::TextAt(identifier, "name")};
}

json NamespaceToJson(std::string_view ns) {
  json levels = json::array();
  for (const auto level : std::views::split(ns, '.')) {
    levels.push_back(std::string(level.begin(), level.end()));
  }
  return levels;
}

Response Page(const Call& call, const char* member, std::vector<std::string> names,
              const std::function<json(const std::string&)>& describe) {
  const std::string after = call.Parameter("pageToken");
  if (after.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw Error(ErrorKind::kInvalid, "the pageToken is not one that this catalog gave");
  }
  std::erase_if(names, [&](const std::string& name) { return PageToken(name) <= after; });

  json page = {{member, json::array()}};
  if (const size_t size = PageSize(call); names.size() > size) {
    names.resize(size);
    page["next-page-token"] = PageToken(names.back());
  }
  for (const std::string& name : names) page[member].push_back(describe(name));
  return JsonResponseOf(page);
}

}  // namespace weir::http
