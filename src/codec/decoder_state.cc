// Formats, layouts and the stored form of a decoder's state.
#include <nlohmann/json.hpp>

#include <array>

#include "codec/decoder.h"
#include "schema/schema_json.h"

namespace weir::codec {
namespace {

using nlohmann::json;

constexpr auto kFormatNames = std::to_array<std::string_view>(
    {"undecided", "json", "raw", "csv", "avro", "protobuf", "json_schema"});

Field ValueField() { return {.name = "value", .type = {TypeKind::kBinary}}; }

Layout LayoutFromJson(const json& stored) {
  const std::optional<Format> format = FormatNamed(stored.at("format").get<std::string>());
  if (!format) {
    throw Error(ErrorKind::kCorrupt, "a table has the format {}, which this release does not know",
                stored.at("format").dump());
  }
  return {*format, ParseSchema(stored.at("schema").dump())};
}

json LayoutToJson(const Layout& layout) {
  return {{"format", NameOf(layout.format)},
          {"schema", json::parse(SerializeSchema(*layout.schema))}};
}

DecoderState FromJson(const json& stored) {
  DecoderState state{.layout = LayoutFromJson(stored),
                     .infers = stored.at("infers").get<bool>(),
                     .records_seen = stored.at("records-seen").get<int64_t>(),
                     .styles = stored.at("styles").get<std::vector<uint64_t>>()};
  for (const json& id : stored.at("unwidenable")) state.unwidenable.emplace(id.get<int32_t>());
  for (const json& pair : stored.at("keys")) {
    state.keys.emplace(pair.at(0).get<int32_t>(), pair.at(1).get<std::string>());
  }
  state.upstream_table = stored.value("upstream-table", "");
  for (const json& id : stored.value("base64-decimals", json::array())) {
    state.base64_decimals.emplace(id.get<int32_t>());
  }
  for (const json& id : stored.value("pinned", json::array())) {
    state.pinned.emplace(id.get<int32_t>());
  }
  for (const json& pair : stored.value("dropped-keys", json::array())) {
    state.dropped_keys.emplace(pair.at(0).get<int32_t>(), pair.at(1).get<std::string>());
  }
  for (const json& layout : stored.value("earlier", json::array())) {
    state.earlier.push_back(LayoutFromJson(layout));
  }
  state.options = stored.value("options", FormatOptions());
  state.notes = stored.value("notes", FormatOptions());
  return state;
}

}  // namespace

std::string_view NameOf(Format format) { return kFormatNames.at(static_cast<size_t>(format)); }

std::optional<Format> FormatNamed(std::string_view name) {
  for (size_t i = 0; i < kFormatNames.size(); ++i) {
    if (kFormatNames[i] == name) return static_cast<Format>(i);
  }
  return std::nullopt;
}

const Layout& ErrorsLayout() {
  static const Layout kLayout{
      Format::kRaw,
      Schema::Declare({ValueField(), {.name = "reason", .type = {TypeKind::kString}}})};
  return kLayout;
}

DecoderState DecoderState::Initial(Format format, SchemaPtr declared, FormatOptions options) {
  if (format == Format::kRaw) return {.layout = {format, Schema::Declare({ValueField()})}};
  const bool infers = declared == nullptr;
  if (!infers && format == Format::kUndecided) format = Format::kJson;
  return {.layout = {format, infers ? Schema::Declare({}) : std::move(declared)},
          .infers = infers,
          .options = std::move(options)};
}

std::string DecoderState::Serialize() const {
  json stored = {{"infers", infers},
                 {"records-seen", records_seen},
                 {"unwidenable", json::array()},
                 {"keys", json::array()},
                 {"styles", styles}};
  stored.update(LayoutToJson(layout));
  for (const Layout& before : earlier) stored["earlier"].push_back(LayoutToJson(before));
  for (const auto& [parent, key] : dropped_keys) {
    stored["dropped-keys"].push_back(json::array({parent.value(), key}));
  }
  for (const FieldId id : unwidenable) stored["unwidenable"].push_back(id.value());
  for (const auto& [id, key] : keys) stored["keys"].push_back(json::array({id.value(), key}));
  if (!upstream_table.empty()) stored["upstream-table"] = upstream_table;
  for (const FieldId id : base64_decimals) stored["base64-decimals"].push_back(id.value());
  for (const FieldId id : pinned) stored["pinned"].push_back(id.value());
  if (!options.empty()) stored["options"] = options;
  if (!notes.empty()) stored["notes"] = notes;
  return stored.dump();
}

DecoderState DecoderState::Parse(std::string_view text) {
  try {
    return FromJson(json::parse(text));
  } catch (const json::exception& error) {
    throw Error(ErrorKind::kCorrupt, "a table's stored decoder state is damaged: {}", error.what());
  }
}

}  // namespace weir::codec
