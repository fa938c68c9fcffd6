#include "http/registry/routes.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/text.h"
#include "http/registry/subject_rights.h"
#include "registry/errors.h"
#include "registry/outside_registry.h"
#include "registry/registry.h"
#include "registry/schema_json.h"
#include "table/store.h"

namespace weir::http {
namespace {

using nlohmann::json;
using registry::Code;
using registry::Deleted;
using registry::Refusal;
using registry::Setting;
using registry::SubjectVersion;
using Use = SubjectRights::Use;

// Confluent's, beside those that the registry itself throws.
constexpr int kDeniedCode = 40301;

// One request, as the routes read it.
struct RegistryCall {
  std::string Query(const std::string& name) const {
    const auto found = request.query.find(name);
    return found == request.query.end() ? "" : found->second;
  }
  bool Flag(const std::string& name) const { return FoldCase(Query(name)) == "true"; }
  Deleted deleted() const {
    return Flag("deleted") || Flag("deletedOnly") ? Deleted::kShown : Deleted::kHidden;
  }

  // Empty in a route of the whole registry.
  std::string subject() const { return arguments.empty() ? "" : arguments[0]; }

  int32_t version() const {
    const int64_t number = arguments[1] == "latest" ? -1 : ParseInteger(arguments[1]).value_or(0);
    if (number >= -1 && number != 0 && number <= INT32_MAX) return static_cast<int32_t>(number);
    throw Refusal(Code::kInvalidVersion, "a version is a number from 1, or \"latest\"");
  }

  codec::SchemaId id() const {
    const int64_t number = ParseInteger(arguments[0]).value_or(0);
    return codec::SchemaId(number > 0 && number <= INT32_MAX ? static_cast<int32_t>(number) : 0);
  }

  // Its members' values are not copied or printed, which for deep ones would take a deep stack.
  json Body() const {
    json body = json::parse(request.body, nullptr, false);
    if (body.is_object()) return body;
    throw Refusal(Code::kBadRequest, "the request's body must be a JSON object");
  }

  // The schema in the body, whose references the caller must be able to read.
  registry::LoggedSchema Schema(const json& body) const {
    registry::LoggedSchema schema = registry::SchemaFromJson(body);
    for (const auto& reference : schema.references) rights.Require(Use::kRead, reference.subject);
    return schema;
  }

  registry::SubjectVersions Readable(registry::SubjectVersions all) const {
    std::erase_if(all, [&](const SubjectVersion& one) { return !rights.MayRead(one.subject); });
    return all;
  }

  bool MayRead(codec::SchemaId schema) const {
    return !Readable(registry.Using(schema, Deleted::kShown)).empty();
  }

  json SchemaOf(codec::SchemaId schema) const {
    const bool serialized = FoldCase(Query("format")) == "serialized";
    return registry::ToJson(
        registry.Get(schema, serialized ? registry::Form::kSerialized : registry::Form::kText));
  }

  json Describe(const SubjectVersion& one) const {
    json object = SchemaOf(one.id);
    object.update({{"subject", one.subject}, {"version", one.version}, {"id", one.id.value()}});
    if (one.deleted) object["deleted"] = true;
    return object;
  }

  // The part of a list that "offset" and "limit" ask for.
  template <typename T>
  std::vector<T> Page(std::vector<T> all) const {
    const int64_t offset = ParseInteger(Query("offset")).value_or(0);
    all.erase(all.begin(), all.begin() + std::clamp<int64_t>(offset, 0, std::ssize(all)));
    const int64_t limit = ParseInteger(Query("limit")).value_or(-1);
    if (limit >= 0 && limit < std::ssize(all)) all.resize(static_cast<size_t>(limit));
    return all;
  }

  registry::Registry& registry;
  const Request& request;
  Router::Arguments arguments;
  SubjectRights rights;
};
std::optional<int32_t> PositiveMember(const json& body, std::string_view key) {
  const auto found = body.find(key);
  if (found == body.end() || !found->is_number_integer() || *found <= 0) return std::nullopt;
  if (*found > INT32_MAX) throw Refusal(Code::kBadRequest, "\"{}\" is too large", key);
  return found->get<int32_t>();
}

std::vector<int32_t> NumbersOf(const registry::SubjectVersions& versions) {
  std::vector<int32_t> numbers(versions.size());
  std::ranges::transform(versions, numbers.begin(), &SubjectVersion::version);
  return numbers;
}

json RegisterSchema(const RegistryCall& call) {
  const json body = call.Body();
  if (const auto rules = body.find("ruleSet"); rules != body.end() && !rules->empty()) {
    throw Refusal(Code::kInvalidSchema, "this registry keeps no rules; leave out \"ruleSet\"");
  }
  registry::Submission submission{call.Schema(body), {}, PositiveMember(body, "version")};
  if (const auto id = PositiveMember(body, "id")) submission.id = codec::SchemaId(*id);
  return call.Describe(call.registry.Register(call.subject(), std::move(submission)));
}

json LookUpSchema(const RegistryCall& call) {
  return call.Describe(
      call.registry.Lookup(call.subject(), call.Schema(call.Body()), call.deleted()));
}

json CheckCompatibility(const RegistryCall& call) {
  const auto version = call.arguments.size() > 1 ? std::optional(call.version()) : std::nullopt;
  const registry::Faults faults =
      call.registry.Check(call.subject(), version, call.Schema(call.Body()));
  json answer = {{"is_compatible", faults.empty()}};
  if (call.Flag("verbose")) answer["messages"] = faults;
  return answer;
}

registry::SubjectVersions WithPrefix(const RegistryCall& call) {
  registry::SubjectVersions all = call.Readable(call.registry.All(call.deleted()));
  const std::string prefix = call.Query("subjectPrefix");
  if (prefix == ":*:") return all;  // Confluent's word for all contexts.
  std::erase_if(all, [&](const SubjectVersion& one) { return !one.subject.starts_with(prefix); });
  return all;
}

json ListSubjects(const RegistryCall& call) {
  std::map<std::string, bool> is_live;
  for (const SubjectVersion& one : WithPrefix(call)) is_live[one.subject] |= !one.deleted;
  std::vector<std::string> subjects;
  for (const auto& [subject, live] : is_live) {
    if (!live || !call.Flag("deletedOnly")) subjects.push_back(subject);
  }
  return call.Page(std::move(subjects));
}

json ListSchemas(const RegistryCall& call) {
  constexpr size_t kMaxListed = 1000;
  registry::SubjectVersions listed;
  for (const SubjectVersion& one : WithPrefix(call)) {
    const bool replaces = !listed.empty() && listed.back().subject == one.subject;
    if (replaces && call.Flag("latestOnly")) listed.pop_back();
    listed.push_back(one);
  }
  json answer = json::array();
  for (const SubjectVersion& one : call.Page(std::move(listed))) {
    if (answer.size() < kMaxListed) answer.push_back(call.Describe(one));
  }
  return answer;
}

json ListVersions(const RegistryCall& call) {
  registry::SubjectVersions versions = call.registry.VersionsOf(call.subject(), call.deleted());
  if (call.Flag("deletedOnly"))
    std::erase_if(versions, [](const auto& one) { return !one.deleted; });
  return call.Page(NumbersOf(versions));
}

json GetVersion(const RegistryCall& call) {
  return call.Describe(call.registry.Get(call.subject(), call.version(), call.deleted()));
}

json ListReferrers(const RegistryCall& call) {
  json ids = json::array();
  std::vector<codec::SchemaId> referrers =
      call.registry.ReferrersOf(call.subject(), call.version());
  std::erase_if(referrers, [&](codec::SchemaId id) { return !call.MayRead(id); });
  for (const auto id : call.Page(std::move(referrers))) ids.push_back(id.value());
  return ids;
}

// It takes the right to one of the schema's subjects.
json GetSchema(const RegistryCall& call) {
  const registry::SubjectVersions uses = call.registry.Using(call.id(), Deleted::kShown);
  if (!uses.empty() && call.Readable(uses).empty()) call.rights.RefuseSchema(call.id().value());
  return call.SchemaOf(call.id());
}

json ListUses(const RegistryCall& call) {
  json uses = json::array();
  for (const SubjectVersion& one :
       call.Page(call.Readable(call.registry.Using(call.id(), call.deleted())))) {
    uses.push_back({{"subject", one.subject}, {"version", one.version}});
  }
  return uses;
}

json ListUsers(const RegistryCall& call) {
  std::set<std::string> subjects;
  for (const auto& one : call.Readable(call.registry.Using(call.id(), call.deleted())))
    subjects.insert(one.subject);
  return call.Page(std::vector(subjects.begin(), subjects.end()));
}

Response RegistryResponse(int status, std::string body) {
  return {status, {{"Content-Type", "application/vnd.schemaregistry.v1+json"}}, std::move(body)};
}

Response RegistryError(int number, std::string_view message) {
  return RegistryResponse(
      number < 1000 ? number : number / 100,
      fmt::format(R"({{"error_code":{},"message":{}}})", number, JsonString(message)));
}

class RegistryRoutes {
 public:
  using Answer = std::function<json(const RegistryCall&)>;

  RegistryRoutes(registry::Registry& registry, table::Store& store, access::Access& access,
                 Router& router)
      : registry_(registry), store_(store), access_(access), router_(router) {}

  void Add(const std::string& method, std::string_view pattern, const Answer& answer) {
    AddText(method, pattern, [answer](const RegistryCall& call) {
      return answer(call).dump(-1, ' ', false, json::error_handler_t::replace);
    });
  }

  // The text of a schema alone.
  void AddBare(std::string_view pattern, const Answer& answer) {
    AddText("GET", pattern, [answer](const RegistryCall& call) {
      return answer(call)["schema"].get<std::string>();
    });
  }

  // It is written under one name, and read under another.
  void AddSetting(Setting setting, const std::string& path, const char* written, const char* read) {
    for (const std::string& pattern : {path, path + "/{subject}"}) {
      Add("GET", pattern, [=](const RegistryCall& call) -> json {
        const registry::Settings& settings = call.registry.settings();
        return {{read, call.Flag("defaultToGlobal") ? settings.InForce(setting, call.subject())
                                                    : settings.Own(setting, call.subject())}};
      });
      Add("PUT", pattern, [=](const RegistryCall& call) -> json {
        json body = call.Body();
        const json& value = body[body.contains(written) ? written : read];
        const std::string given = value.is_string() ? value.get<std::string>() : "";
        return {{written, call.registry.settings().Set(setting, call.subject(), given)}};
      });
      Add("DELETE", pattern, [=](const RegistryCall& call) -> json {
        const std::string old = call.registry.settings().Own(setting, call.subject());
        call.registry.settings().Erase(setting, call.subject());
        return {{read, old}};
      });
    }
  }

 private:
  // What a route takes follows from its method, and from whether it has a subject.
  static Use UseOf(std::string_view method, std::string_view pattern) {
    if (method == "PUT" || method == "DELETE") return Use::kChange;
    const bool registers = method == "POST" && pattern == "/subjects/{subject}/versions";
    return registers ? Use::kRegister : Use::kRead;
  }

  void AddText(const std::string& method, std::string_view pattern,
               std::function<std::string(const RegistryCall&)> answer) {
    const auto checked = [&access = access_, use = UseOf(method, pattern),
                          has_subject = pattern.find("{subject}") != pattern.npos,
                          route = fmt::format("{} {}", method, pattern),
                          answer = std::move(answer)](const RegistryCall& call) {
      const std::string subject = has_subject ? call.subject() : "";
      call.rights.Require(use, subject);
      std::string text = answer(call);
      if (use == Use::kChange) {
        access.RecordChange(*call.request.principal, route, access::Object::Server(), subject);
      }
      return text;
    };
    const auto serve = [&registry = registry_, &store = store_, &access = access_, checked](
                           const Request& request, Router::Arguments arguments) {
      return Respond(
          {registry, request, arguments, {access, *request.principal, store.definitions()}},
          checked);
    };
    router_.Add(method, pattern, serve, RegistryError);
  }

  static Response Respond(const RegistryCall& call,
                          const std::function<std::string(const RegistryCall&)>& answer) try {
    if (const registry::OutsideRegistry* outside = call.registry.outside()) {
      throw Refusal(Code::kNotPermitted, "this server takes its schemas from {}; ask there",
                    outside->name());
    }
    return RegistryResponse(200, answer(call));
  } catch (const Refusal& refusal) {
    return RegistryError(static_cast<int>(refusal.code()), refusal.what());
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kDenied) return RegistryError(kDeniedCode, error.what());
    const bool is_limit = error.kind() == ErrorKind::kOverLimit;
    return RegistryError(static_cast<int>(is_limit ? Code::kNotPermitted : Code::kStoreFailed),
                         error.what());
  }

  registry::Registry& registry_;
  table::Store& store_;
  access::Access& access_;
  Router& router_;
};

}  // namespace

void AddRegistryApi(registry::Registry& registry, table::Store& store, access::Access& access,
                    Router& router) {
  RegistryRoutes routes(registry, store, access, router);
  routes.Add("GET", "/schemas", ListSchemas);
  routes.Add("GET", "/schemas/types",
             [](const RegistryCall&) { return json{"AVRO", "JSON", "PROTOBUF"}; });
  routes.Add("GET", "/schemas/ids/{id}", GetSchema);
  routes.AddBare("/schemas/ids/{id}/schema", GetSchema);
  routes.Add("GET", "/schemas/ids/{id}/subjects", ListUsers);
  routes.Add("GET", "/schemas/ids/{id}/versions", ListUses);

  routes.Add("GET", "/subjects", ListSubjects);
  routes.Add("POST", "/subjects/{subject}", LookUpSchema);
  routes.Add("DELETE", "/subjects/{subject}", [](const RegistryCall& call) -> json {
    return NumbersOf(call.registry.DeleteSubject(call.subject(), call.Flag("permanent")));
  });
  routes.Add("GET", "/subjects/{subject}/versions", ListVersions);
  routes.Add("POST", "/subjects/{subject}/versions", RegisterSchema);
  routes.Add("GET", "/subjects/{subject}/versions/{version}", GetVersion);
  routes.AddBare("/subjects/{subject}/versions/{version}/schema", GetVersion);
  routes.Add("GET", "/subjects/{subject}/versions/{version}/referencedby", ListReferrers);
  routes.Add(
      "DELETE", "/subjects/{subject}/versions/{version}", [](const RegistryCall& call) -> json {
        return call.registry.DeleteVersion(call.subject(), call.version(), call.Flag("permanent"))
            .version;
      });

  routes.Add("POST", "/compatibility/subjects/{subject}/versions", CheckCompatibility);
  routes.Add("POST", "/compatibility/subjects/{subject}/versions/{version}", CheckCompatibility);
  routes.AddSetting(Setting::kCompatibility, "/config", "compatibility", "compatibilityLevel");
  routes.AddSetting(Setting::kMode, "/mode", "mode", "mode");
  routes.Add("GET", "/contexts", [](const RegistryCall&) { return json::array({"."}); });
}

}  // namespace weir::http
