#include "codec/evolution.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "codec/widening.h"

namespace weir::codec {
namespace {

void KeepEarlier(DecoderState& state, Layout layout) {
  if (state.earlier.size() >= kMaxEarlierLayouts) {
    throw Error(ErrorKind::kOverLimit,
                "a table's columns may be dropped or rewritten at most {} times; copy its rows to "
                "a new table",
                kMaxEarlierLayouts);
  }
  state.earlier.push_back(std::move(layout));
}

// Brings what the state knows of fields, by id and by key, from one schema to the next.
class KeyKeeper {
 public:
  explicit KeyKeeper(DecoderState& state) : state_(state) {}

  void Follow(FieldId parent, const std::vector<Field>& before, const std::vector<Field>& after) {
    for (const Field& was : before) {
      const Field* is = FindSuccessor(after, was);
      is != nullptr ? Keep(was, *is) : Drop(parent, was);
    }
    for (const Field& field : after) {
      const auto was = std::ranges::find_if(
          before, [&](const Field& earlier) { return field.Continues(earlier.id); });
      if (was == before.end() || was->name != field.name) Claim(parent, field, after);
    }
  }

 private:
  void Keep(const Field& was, const Field& is) {
    if (auto key = state_.keys.extract(was.id)) state_.keys[is.id] = std::move(key.mapped());
    if (is.name != was.name) state_.keys.try_emplace(is.id, was.name);
    Follow(is.id, was.type.children, is.type.children);
  }

  void Drop(FieldId parent, const Field& field) {
    auto key = state_.keys.extract(field.id);
    state_.dropped_keys.emplace(parent, key ? key.mapped() : field.name);
    for (const std::string& alias : field.aliases) state_.dropped_keys.emplace(parent, alias);
  }

  void Claim(FieldId parent, const Field& field, const std::vector<Field>& siblings) {
    state_.dropped_keys.erase({parent, field.name});
    for (const Field& sibling : siblings) {
      const auto key = state_.keys.find(sibling.id);
      if (&sibling == &field || key == state_.keys.end()) continue;
      const bool same =
          state_.infers ? key->second == field.name : FoldCase(key->second) == FoldCase(field.name);
      if (same) state_.keys.erase(key);
    }
  }

  DecoderState& state_;
};

}  // namespace

DecoderState Evolve(DecoderState state, const SchemaChange& change) {
  if (state.layout.format == Format::kRaw) {
    throw Error(ErrorKind::kInvalid,
                "cannot {}: a raw table has only its value; SET (format = 'json') first",
                change.ToSql());
  }
  const Layout before = state.layout;
  state.layout.schema = ApplyChange(*before.schema, change);
  if (before.format == Format::kUndecided) state.layout.format = Format::kJson;
  KeyKeeper(state).Follow(FieldId(), before.schema->columns(), state.layout.schema->columns());
  if (!KeepsResiduals(*before.schema, *state.layout.schema)) KeepEarlier(state, before);
  return state;
}

DecoderState Reformat(DecoderState state, Format format) {
  const Layout before = state.layout;
  if (format == before.format) return state;
  if (format == Format::kRaw) {
    throw Error(ErrorKind::kInvalid, "the format cannot change to 'raw', which has no columns");
  }
  const bool was_raw = before.format == Format::kRaw;
  if (was_raw) {
    state.infers = true;
    state.records_seen = 0;
  }
  if (format == Format::kCsv) state.infers = false;
  state.layout = {format, std::make_shared<const Schema>(
                              was_raw ? std::vector<Field>() : before.schema->columns(),
                              before.schema->last_id() + 1)};
  state.styles.clear();
  KeepEarlier(state, before);
  return state;
}

}  // namespace weir::codec
