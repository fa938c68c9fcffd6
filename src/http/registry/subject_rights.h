// What a principal may do with the schema registry's subjects.
//
// A subject follows its topic: `t-key`, `t-value`, and `t-some.Record` where there is a topic `t`.
// Any other is shared, as a referenced schema is: all users read it, and the rights on the
// namespace `main` decide who changes it. The empty subject stands for the whole registry.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "access/access.h"
#include "table/definitions.h"

namespace weir::http {

class SubjectRights {
 public:
  enum class Use { kRead, kRegister, kChange };

  SubjectRights(const access::Access& access, const access::Principal& principal,
                std::shared_ptr<const table::Definitions> definitions);

  bool MayRead(std::string_view subject) const;

  // These throw kDenied. The second does not name the subjects that have the schema.
  void Require(Use use, std::string_view subject) const;
  [[noreturn]] void RefuseSchema(int32_t id) const;

 private:
  struct Need {
    access::Action action;
    access::Object object;
  };

  Need NeedOf(Use use, std::string_view subject) const;
  std::optional<access::Object> TopicOf(std::string_view subject) const;

  const access::Access& access_;
  const access::Principal& principal_;
  const std::shared_ptr<const table::Definitions> definitions_;
};

}  // namespace weir::http
