#include "http/registry/subject_rights.h"

#include <utility>

namespace weir::http {

using access::Action;
using access::Object;

SubjectRights::SubjectRights(const access::Access& access, const access::Principal& principal,
                             std::shared_ptr<const table::Definitions> definitions)
    : access_(access), principal_(principal), definitions_(std::move(definitions)) {}

bool SubjectRights::MayRead(std::string_view subject) const {
  const Need need = NeedOf(Use::kRead, subject);
  return access_.Allows(principal_, need.action, need.object);
}

void SubjectRights::Require(Use use, std::string_view subject) const {
  const Need need = NeedOf(use, subject);
  access_.Require(principal_, need.action, need.object);
}

void SubjectRights::RefuseSchema(int32_t id) const {
  access_.RecordRefusal(principal_, fmt::format("schema {}", id));
  throw Error(ErrorKind::kDenied,
              "permission denied for schema {}: {} has no privilege on a topic that uses it", id,
              principal_.user);
}

SubjectRights::Need SubjectRights::NeedOf(Use use, std::string_view subject) const {
  const std::optional<Object> topic = TopicOf(subject);
  if (!topic && use == Use::kRead) return {Action::kSee, Object::Server()};
  if (subject.empty()) return {Action::kAdminister, Object::Server()};

  // A serializer registers its schema before the first record makes the topic.
  const Object object = topic.value_or(Object::Namespace(kDefaultNamespace));
  if (use != Use::kChange && object.table == TableId() &&
      access_.Allows(principal_, Action::kCreate, object)) {
    return {Action::kCreate, object};
  }
  if (use == Use::kRead) return {Action::kSee, object};
  return {use == Use::kRegister ? Action::kInsert : Action::kAlter, object};
}

std::optional<Object> SubjectRights::TopicOf(std::string_view subject) const {
  const size_t dash = subject.rfind('-');
  if (dash == subject.npos) return std::nullopt;
  const std::string_view topic = subject.substr(0, dash);
  const bool follows = subject.ends_with("-key") || subject.ends_with("-value") ||
                       definitions_->FindTopic(topic) != nullptr;
  return follows ? std::optional(Object::Topic(*definitions_, topic)) : std::nullopt;
}

}  // namespace weir::http
