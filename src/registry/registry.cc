#include "registry/registry.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "codec/framed/shape.h"
#include "registry/errors.h"
#include "registry/outside_registry.h"
#include "table/store.h"

namespace weir::registry {

Registry::Registry(table::Store& store, const std::string& outside_url)
    : schemas_(store), subjects_(store), settings_(store) {
  if (outside_url.empty()) return;
  for (const auto& [id, schema] : schemas_.logged().All()) {
    if (schema->fetched) continue;
    throw Error(ErrorKind::kInvalid,
                "this data directory's own registry has given out ids, which another's would "
                "clash with; start without --registry, or with a new data directory");
  }
  outside_ = std::make_unique<OutsideRegistry>(store, schemas_, outside_url);
}

Registry::~Registry() = default;

SubjectVersion Registry::Register(const std::string& subject, Submission submission) {
  CheckSubjectName(subject);
  {
    // Every producer registers its schema as it starts, and nearly all find it there.
    const std::scoped_lock compiling(compiling_);
    if (auto known = FindSubmitted(subject, submission, Prepare(submission.schema))) return *known;
  }
  const auto turn = schemas_.AwaitTurn();
  const std::scoped_lock compiling(compiling_);
  const Candidate candidate = Prepare(std::move(submission.schema));
  if (auto known = FindSubmitted(subject, submission, candidate)) return *known;
  RequireWritable(subject);
  if (settings_.InForce(Setting::kMode, subject) != "IMPORT") {
    if (submission.id) {
      throw Refusal(Code::kNotPermitted, "an id can be given only in the mode IMPORT");
    }
    submission.version.reset();
    const Faults faults = CheckAgainst(subject, subjects_.Of(subject, Deleted::kHidden), candidate);
    if (!faults.empty()) {
      throw Refusal(Code::kIncompatible,
                    "Schema being registered is incompatible with an earlier schema for subject "
                    "\"{}\": {}",
                    subject, fmt::join(faults, "; "));
    }
  }
  SubjectVersion added = Place(subject, submission, candidate);
  std::vector<log::Entry> entries;
  if (schemas_.logged().Get(added.id) == nullptr) {
    schemas_.logged().RequireRoom(candidate.schema);
    entries.push_back(
        table::StateEntry(table::KeyOfSchema(added.id), candidate.schema.Serialize()));
  }
  SubjectVersions versions = subjects_.Of(subject, Deleted::kShown);
  versions.push_back(added);
  subjects_.Save(subject, std::move(versions), std::move(entries));
  return added;
}

std::optional<SubjectVersion> Registry::FindSubmitted(const std::string& subject,
                                                      const Submission& submission,
                                                      const Candidate& candidate) const {
  std::optional<SubjectVersion> known = Find(subject, candidate, Deleted::kHidden);
  return known && known->id == submission.id.value_or(known->id) ? known : std::nullopt;
}

SubjectVersion Registry::Place(const std::string& subject, const Submission& submission,
                               const Candidate& candidate) const {
  const std::vector<SchemaId> same = schemas_.IdsOf(candidate);
  const SchemaId id = submission.id ? *submission.id : same.empty() ? schemas_.NextId() : same[0];
  if (const auto taken = schemas_.logged().Get(id); taken && std::ranges::count(same, id) == 0) {
    throw Refusal(Code::kNotPermitted, "the id {} is another schema's", id);
  }
  const SubjectVersions versions = subjects_.Of(subject, Deleted::kShown);
  const int32_t last = versions.empty() ? 0 : versions.back().version;
  const int32_t version = submission.version.value_or(last < INT32_MAX ? last + 1 : last);
  if (std::ranges::count(versions, version, &SubjectVersion::version) > 0) {
    throw Refusal(Code::kNotPermitted, "version {} of {} is another schema", version, subject);
  }
  return {subject, version, id};
}

Candidate Registry::Prepare(LoggedSchema schema) const {
  for (LoggedSchema::Reference& reference : schema.references) {
    try {
      const auto target = subjects_.Require(reference.subject, reference.version, Deleted::kHidden);
      reference.version = target.version;
      reference.id = target.id;
    } catch (const Refusal& refusal) {
      throw Refusal(Code::kInvalidSchema, "Invalid reference \"{}\" to subject '{}': {}",
                    reference.name, reference.subject, refusal.what());
    }
  }
  return schemas_.Prepare(std::move(schema));
}

std::optional<SubjectVersion> Registry::Find(const std::string& subject, const Candidate& candidate,
                                             Deleted deleted) const {
  const std::vector<SchemaId> ids = schemas_.IdsOf(candidate);
  std::optional<SubjectVersion> found;
  for (const SubjectVersion& version : subjects_.Of(subject, deleted)) {
    if (std::ranges::count(ids, version.id) > 0) found = version;
  }
  return found;
}

Faults Registry::CheckAgainst(const std::string& subject, SubjectVersions earlier,
                              const Candidate& candidate) const {
  const std::string level = settings_.InForce(Setting::kCompatibility, subject);
  Faults faults;
  for (; level != "NONE" && !earlier.empty() && faults.empty(); earlier.pop_back()) {
    const Candidate old = schemas_.Prepare(earlier.back().id);
    const auto add = [&](std::string_view role, const Faults& found) {
      for (const std::string& fault : found) {
        faults.push_back(
            fmt::format("with version {} as the {}, {}", earlier.back().version, role, fault));
      }
    };
    if (!level.starts_with("FORWARD")) add("writer", schemas_.Check(candidate, old));
    if (!level.starts_with("BACKWARD")) add("reader", schemas_.Check(old, candidate));
    if (!level.ends_with("TRANSITIVE")) break;
  }
  return faults;
}

SubjectVersion Registry::Lookup(const std::string& subject, LoggedSchema schema,
                                Deleted deleted) const {
  const std::scoped_lock compiling(compiling_);
  subjects_.Require(subject, deleted);
  if (const auto found = Find(subject, Prepare(std::move(schema)), deleted)) return *found;
  throw Refusal(Code::kNoSchema, "Schema not found");
}

Faults Registry::Check(const std::string& subject, std::optional<int32_t> version,
                       LoggedSchema schema) const {
  const std::scoped_lock compiling(compiling_);
  SubjectVersions earlier = subjects_.Of(subject, Deleted::kHidden);
  if (version && !(*version == kLatest && earlier.empty())) {
    earlier = {subjects_.Require(subject, *version, Deleted::kHidden)};
  }
  return CheckAgainst(subject, std::move(earlier), Prepare(std::move(schema)));
}

void Registry::RequireSchema(SchemaId id) const {
  const auto schema = schemas_.logged().Get(id);
  if (schema != nullptr && (schema->fetched || !subjects_.Using(id, Deleted::kShown).empty()))
    return;
  throw Refusal(Code::kNoSchema, "Schema {} not found", id);
}

LoggedSchema Registry::Get(SchemaId id, Form form) const {
  RequireSchema(id);
  LoggedSchema schema = *schemas_.logged().Get(id);
  if (schema.type != codec::SchemaType::kProtobuf) return schema;
  const codec::WriterSchemaPtr compiled = schemas_.logged().Find(id, Version(INT64_MAX));
  schema.text = form == Form::kText ? compiled->source : ToBase64(compiled->descriptor);
  return schema;
}

SubjectVersion Registry::Get(const std::string& subject, int32_t version, Deleted deleted) const {
  return subjects_.Require(subject, version, deleted);
}

SubjectVersions Registry::VersionsOf(const std::string& subject, Deleted deleted) const {
  return subjects_.Require(subject, deleted);
}

SubjectVersions Registry::All(Deleted deleted) const { return subjects_.All(deleted); }

SubjectVersions Registry::Using(SchemaId id, Deleted deleted) const {
  RequireSchema(id);
  return subjects_.Using(id, deleted);
}

std::vector<SchemaId> Registry::ReferrersOf(const std::string& subject, int32_t version) const {
  return Referrers(subjects_.Require(subject, version, Deleted::kShown));
}

std::vector<SchemaId> Registry::Referrers(const SubjectVersion& target) const {
  std::set<SchemaId> ids;
  for (const SubjectVersion& version : subjects_.All(Deleted::kHidden)) {
    for (const LoggedSchema::Reference& reference : schemas_.logged().Get(version.id)->references) {
      if (reference.subject == target.subject && reference.version == target.version) {
        ids.insert(version.id);
      }
    }
  }
  return {ids.begin(), ids.end()};
}

SubjectVersions Registry::DeleteSubject(const std::string& subject, bool permanently) {
  const auto turn = schemas_.AwaitTurn();
  const SubjectVersions all = subjects_.Require(subject, Deleted::kShown);
  const SubjectVersions live = subjects_.Of(subject, Deleted::kHidden);
  if (permanently && !live.empty()) {
    throw Refusal(Code::kSubjectNotSoftDeleted, "Subject '{}' must be soft deleted first.",
                  subject);
  }
  if (!permanently && live.empty()) {
    throw Refusal(Code::kSubjectSoftDeleted,
                  "Subject '{}' was soft deleted. Add permanent=true to remove it.", subject);
  }
  Delete(permanently ? all : live, permanently);
  settings_.Erase(Setting::kCompatibility, subject);
  settings_.Erase(Setting::kMode, subject);
  return permanently ? all : live;
}

SubjectVersion Registry::DeleteVersion(const std::string& subject, int32_t version,
                                       bool permanently) {
  const auto turn = schemas_.AwaitTurn();
  const bool of_live = version == kLatest && !permanently;
  SubjectVersion doomed =
      subjects_.Require(subject, version, of_live ? Deleted::kHidden : Deleted::kShown);
  if (permanently && !doomed.deleted) {
    throw Refusal(Code::kVersionNotSoftDeleted,
                  "Subject '{}' version {} must be soft deleted first.", subject, doomed.version);
  }
  if (!permanently && doomed.deleted) {
    throw Refusal(Code::kVersionSoftDeleted,
                  "Subject '{}' version {} was soft deleted. Add permanent=true to remove it.",
                  subject, doomed.version);
  }
  Delete({doomed}, permanently);
  return doomed;
}

void Registry::Delete(const SubjectVersions& doomed, bool permanently) {
  const std::string& subject = doomed[0].subject;
  RequireWritable(subject);
  SubjectVersions versions = subjects_.Of(subject, Deleted::kShown);
  for (const SubjectVersion& one : doomed) {
    if (const std::vector<SchemaId> ids = Referrers(one); !ids.empty()) {
      throw Refusal(Code::kReferenced, "schema {} refers to version {} of '{}'; delete that first",
                    ids[0], one.version, subject);
    }
    const auto found = std::ranges::find(versions, one.version, &SubjectVersion::version);
    found->deleted = true;
    if (permanently) versions.erase(found);
  }
  subjects_.Save(subject, std::move(versions));
}

void Registry::RequireWritable(const std::string& subject) const {
  if (settings_.InForce(Setting::kMode, subject) != "READONLY") return;
  throw Refusal(Code::kNotPermitted, "Subject '{}' is in read-only mode", subject);
}

}  // namespace weir::registry
