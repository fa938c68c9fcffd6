// The schemas of registry-framed records, as the log has them: one state entry for each id.
//
// An entry is never changed or removed, and is kept with the version that committed it. So an id
// resolves for just the records after it, whenever they are decoded.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "codec/schema_source.h"

namespace weir::table {

inline constexpr std::string_view kSchemaKeys = "registry/schema/";

std::string KeyOfSchema(codec::SchemaId id);

struct LoggedSchema {
  struct Reference {
    std::string name;
    std::string subject;
    int32_t version = 0;
    codec::SchemaId id;  // It is in the log already, or in the same record.

    bool operator==(const Reference&) const = default;
  };

  codec::SchemaType type = codec::SchemaType::kAvro;
  std::string text;
  std::vector<Reference> references;
  uint64_t fingerprint = 0;  // By which a registry finds it again.
  bool fetched = false;      // From an outside registry.

  // The value of its state entry.
  std::string Serialize() const;
};

// Thread-safe.
class LoggedSchemas final : public codec::SchemaSource {
 public:
  using SchemaMap = std::map<codec::SchemaId, std::shared_ptr<const LoggedSchema>>;

  // Takes an entry as it commits. Returns the value for the state to keep in its place.
  std::string Commit(std::string_view key, std::string_view value, Version version);

  // Takes such a value. Throws kCorrupt.
  void Restore(std::string_view key, std::string_view kept);

  codec::WriterSchemaPtr Find(codec::SchemaId id, Version version) const override;

  // Null if there is none.
  std::shared_ptr<const LoggedSchema> Get(codec::SchemaId id) const;
  SchemaMap All() const;

  // Throws kOverLimit if there is no room for `schema`.
  void RequireRoom(const LoggedSchema& schema) const;

  // `schema` need not be in the log, but what it refers to is. Throws kInvalid.
  codec::WriterSchemaPtr Compile(const LoggedSchema& schema) const;
  codec::SchemaText Assemble(const LoggedSchema& schema) const;

 private:
  struct Entry {
    Version version;
    std::shared_ptr<const LoggedSchema> schema;
  };

  // A schema, or why it does not compile.
  struct Compiled {
    codec::WriterSchemaPtr schema;
    std::string fault;
  };

  void AddImports(const LoggedSchema& schema, size_t depth, codec::SchemaText& text) const;

  mutable std::mutex mutex_;
  std::map<codec::SchemaId, Entry> entries_;
  size_t text_bytes_ = 0;
  mutable std::map<codec::SchemaId, Compiled> compiled_;
  mutable size_t compiled_bytes_ = 0;
};

}  // namespace weir::table
