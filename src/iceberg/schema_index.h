// The fields of a schema in the specification's JSON, whatever its types, checked and found by id.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <map>
#include <string>

namespace weir::iceberg {

class SchemaIndex {
 public:
  // Throws kInvalid for a malformed schema, an id or name that is used twice, and a type or default
  // that this format version lacks.
  SchemaIndex(const nlohmann::json& schema, int format_version);

  int32_t highest_id() const { return fields_.empty() ? 0 : fields_.rbegin()->first; }

  // Throws kInvalid unless the source of this partition or sort field is here, and its transform is
  // one for the source's type.
  void CheckTransform(const nlohmann::json& field) const;

 private:
  struct Entry {
    std::string name;
    std::string kind;  // The type without its parameters: "decimal", "struct".
    bool repeated = false;
  };

  void AddStruct(const nlohmann::json& type, const std::string& prefix, bool repeated);
  void Add(int32_t id, const std::string& name, const nlohmann::json* type, bool repeated);

  int format_version_;
  std::map<int32_t, Entry> fields_;
};

// Numbers the fields of a checked schema from 1, in the order that Iceberg's libraries do. Returns
// the new ids by the old.
std::map<int32_t, int32_t> AssignFreshIds(nlohmann::json& schema);

// Whether two schemas differ in nothing but their own ids.
bool SameSchema(const nlohmann::json& a, const nlohmann::json& b);

}  // namespace weir::iceberg
