#include "registry/schemas.h"

#include <nlohmann/json.hpp>

#include "codec/framed/shape.h"
#include "registry/errors.h"
#include "table/store.h"

namespace weir::registry {
namespace {

using codec::SchemaType;

// FNV-1a.
uint64_t Fingerprint(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325U;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3U;
  return hash;
}

std::string CanonicalForm(const LoggedSchema& schema, const codec::WriterSchema& compiled) {
  if (schema.type == SchemaType::kProtobuf) return compiled.descriptor;
  const auto parsed = nlohmann::json::parse(schema.text, nullptr, false);
  if (parsed.is_discarded()) return schema.text;
  const bool is_bare_name =
      schema.type == SchemaType::kAvro && parsed.size() == 1 && parsed.contains("type");
  return (is_bare_name ? parsed["type"] : parsed).dump();
}

}  // namespace

Schemas::Schemas(table::Store& store) : store_(store) {
  for (const auto& [key, kept] : store.ListState(table::kSchemaKeys)) logged_.Restore(key, kept);
  for (const auto& [id, schema] : logged_.All()) {
    by_fingerprint_.emplace(schema->fingerprint, id);
    last_id_ = id;
  }
}

Candidate Schemas::Prepare(LoggedSchema schema) const {
  Candidate candidate{std::move(schema)};
  try {
    candidate.compiled = logged_.Compile(candidate.schema);
  } catch (const Error& error) {
    throw Refusal(Code::kInvalidSchema, "Invalid {} schema: {}", NameOf(candidate.schema.type),
                  error.what());
  }
  candidate.canonical = CanonicalForm(candidate.schema, *candidate.compiled);
  candidate.schema.fingerprint = Fingerprint(candidate.canonical);
  return candidate;
}

std::vector<SchemaId> Schemas::IdsOf(const Candidate& candidate) const {
  std::vector<SchemaId> ids;
  for (auto [at, end] = by_fingerprint_.equal_range(candidate.schema.fingerprint); at != end;
       ++at) {
    const auto known = logged_.Get(at->second);
    if (known->type != candidate.schema.type || known->references != candidate.schema.references) {
      continue;
    }
    if (known->text == candidate.schema.text || Prepare(*known).canonical == candidate.canonical) {
      ids.push_back(at->second);
    }
  }
  return ids;
}

SchemaId Schemas::NextId() const {
  if (last_id_.value() == INT32_MAX) throw Refusal(Code::kNotPermitted, "no id is left");
  return last_id_ + 1;
}

void Schemas::Note(SchemaId id) {
  const std::string key = table::KeyOfSchema(id);
  logged_.Restore(key, store_.GetState(key).value());
  by_fingerprint_.emplace(logged_.Get(id)->fingerprint, id);
  last_id_ = std::max(last_id_, id);
}

Faults Schemas::Check(const Candidate& reader, const Candidate& writer) const {
  const SchemaType type = reader.schema.type;
  if (type != writer.schema.type) return {"the types of the schemas differ"};
  if (type == SchemaType::kAvro) return CheckAvro(*reader.compiled, *writer.compiled);
  if (type == SchemaType::kProtobuf) return CheckProtobuf(*reader.compiled, *writer.compiled);
  return CheckJsonSchema(logged_.Assemble(reader.schema), logged_.Assemble(writer.schema));
}

}  // namespace weir::registry
