#include "table/logged_schemas.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "codec/framed/shape.h"

namespace weir::table {
namespace {

using nlohmann::json;

// Stated limits.
constexpr size_t kMaxLoggedSchemas = 20'000;
constexpr size_t kMaxLoggedSchemaBytes = 32_MiB;

constexpr size_t kMaxCompiledBytes = 16_MiB;

LoggedSchema ParseLoggedSchema(const json& stored) {
  LoggedSchema schema{.type = codec::SchemaTypeNamed(stored.at("type").get<std::string>()).value(),
                      .text = stored.at("text").get<std::string>(),
                      .fingerprint = stored.at("fingerprint").get<uint64_t>(),
                      .fetched = stored.at("fetched").get<bool>()};
  for (const json& reference : stored.at("references")) {
    schema.references.push_back({reference.at("name").get<std::string>(),
                                 reference.at("subject").get<std::string>(),
                                 reference.at("version").get<int32_t>(),
                                 codec::SchemaId(reference.at("id").get<int32_t>())});
  }
  return schema;
}

// Roughly.
size_t MemoryOf(const codec::WriterSchemaPtr& schema) {
  if (schema == nullptr) return 1_KiB;
  return (schema->shapes.size() * (sizeof(codec::Shape) + sizeof(codec::Shape::Member))) +
         schema->source.size() + schema->descriptor.size();
}

}  // namespace

std::string KeyOfSchema(codec::SchemaId id) { return fmt::format("{}{}", kSchemaKeys, id); }

std::string LoggedSchema::Serialize() const {
  json stored = {{"type", NameOf(type)},
                 {"text", text},
                 {"references", json::array()},
                 {"fingerprint", fingerprint},
                 {"fetched", fetched}};
  for (const Reference& reference : references) {
    stored["references"].push_back({{"name", reference.name},
                                    {"subject", reference.subject},
                                    {"version", reference.version},
                                    {"id", reference.id.value()}});
  }
  return stored.dump();
}

std::string LoggedSchemas::Commit(std::string_view key, std::string_view value, Version version) {
  std::string kept = fmt::format("{} {}", version, value);
  Restore(key, kept);
  return kept;
}

void LoggedSchemas::Restore(std::string_view key, std::string_view kept) try {
  const codec::SchemaId id(
      static_cast<int32_t>(ParseInteger(key.substr(kSchemaKeys.size())).value()));
  const size_t space = kept.find(' ');
  const Entry entry{
      Version(ParseInteger(kept.substr(0, space)).value()),
      std::make_shared<LoggedSchema>(ParseLoggedSchema(json::parse(kept.substr(space))))};
  const std::scoped_lock lock(mutex_);
  if (entries_.emplace(id, entry).second) text_bytes_ += kept.size();
} catch (const std::exception& error) {
  throw Error(ErrorKind::kCorrupt, "the stored state {} is damaged: {}", key, error.what());
}

codec::WriterSchemaPtr LoggedSchemas::Find(codec::SchemaId id, Version version) const {
  std::unique_lock lock(mutex_);
  const auto entry = entries_.find(id);
  if (entry == entries_.end() || entry->second.version > version) return nullptr;
  auto found = compiled_.find(id);
  if (found == compiled_.end()) {
    lock.unlock();  // The log's thread must not wait for this.
    Compiled compiled;
    try {
      compiled.schema = Compile(*entry->second.schema);
    } catch (const Error& error) {
      compiled.fault = error.what();
    }
    lock.lock();
    if (compiled_bytes_ > kMaxCompiledBytes) {
      compiled_.clear();
      compiled_bytes_ = 0;
    }
    compiled_bytes_ += MemoryOf(compiled.schema);
    found = compiled_.emplace(id, std::move(compiled)).first;
  }
  if (found->second.schema != nullptr) return found->second.schema;
  throw Error(ErrorKind::kInvalid, "schema {} cannot be read: {}", id, found->second.fault);
}

std::shared_ptr<const LoggedSchema> LoggedSchemas::Get(codec::SchemaId id) const {
  const std::scoped_lock lock(mutex_);
  const auto entry = entries_.find(id);
  return entry == entries_.end() ? nullptr : entry->second.schema;
}

LoggedSchemas::SchemaMap LoggedSchemas::All() const {
  const std::scoped_lock lock(mutex_);
  SchemaMap all;
  for (const auto& [id, entry] : entries_) all.emplace(id, entry.schema);
  return all;
}

void LoggedSchemas::RequireRoom(const LoggedSchema& schema) const {
  const std::scoped_lock lock(mutex_);
  if (entries_.size() < kMaxLoggedSchemas &&
      text_bytes_ + schema.text.size() <= kMaxLoggedSchemaBytes) {
    return;
  }
  throw Error(ErrorKind::kOverLimit, "a server keeps at most {} schemas, of {} in all",
              kMaxLoggedSchemas, FormatBytes(kMaxLoggedSchemaBytes));
}

codec::WriterSchemaPtr LoggedSchemas::Compile(const LoggedSchema& schema) const {
  return codec::CompileSchema(Assemble(schema));
}

codec::SchemaText LoggedSchemas::Assemble(const LoggedSchema& schema) const {
  codec::SchemaText text{schema.type, schema.text};
  AddImports(schema, 0, text);
  return text;
}

void LoggedSchemas::AddImports(const LoggedSchema& schema, size_t depth,
                               codec::SchemaText& text) const {
  for (const LoggedSchema::Reference& reference : schema.references) {
    const std::shared_ptr<const LoggedSchema> target = Get(reference.id);
    if (target == nullptr || depth + text.imports.size() > codec::kMaxSchemaImports) {
      throw Error(ErrorKind::kInvalid, "a schema may refer to at most {} others, all registered",
                  codec::kMaxSchemaImports);
    }
    // Avro knows an import by the types in it, so two names may stand for one.
    const auto is_same = [&](const codec::SchemaText::Import& import) {
      return import.name == reference.name ||
             (text.type == codec::SchemaType::kAvro && import.text == target->text);
    };
    if (std::ranges::any_of(text.imports, is_same)) continue;
    AddImports(*target, depth + 1, text);
    text.imports.push_back({reference.name, target->text});
  }
}

}  // namespace weir::table
