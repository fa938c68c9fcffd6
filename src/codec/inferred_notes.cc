#include "codec/inferred_notes.h"

#include <fmt/format.h>

#include "base/text.h"

namespace weir::codec {
namespace {

constexpr std::string_view kFirstInferredNote = "json/first-inferred";

std::string RestNoteOf(FieldId object) { return fmt::format("json/rest/{}", object.value()); }

std::optional<FieldId> NotedId(std::string_view name, const DecoderState& state) {
  const auto note = state.notes.find(name);
  if (note == state.notes.end()) return std::nullopt;
  return FieldId(static_cast<int32_t>(ParseInteger(note->second).value_or(0)));
}

}  // namespace

std::optional<FieldId> FirstInferredId(const DecoderState& state) {
  return state.infers ? FieldId(0) : NotedId(kFirstInferredNote, state);
}

void NoteInferred(FieldId id, DecoderState& state) {
  if (!state.infers) state.notes.emplace(kFirstInferredNote, std::to_string(id.value()));
}

std::optional<FieldId> RestFieldOf(FieldId object, const DecoderState& state) {
  return state.notes.empty() ? std::nullopt : NotedId(RestNoteOf(object), state);
}

void NoteRestField(FieldId object, FieldId rest, DecoderState& state) {
  state.notes[RestNoteOf(object)] = std::to_string(rest.value());
}

}  // namespace weir::codec
