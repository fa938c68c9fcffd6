#include "codec/framed/framed_changes.h"

#include <algorithm>

#include "base/error.h"
#include "codec/framed/binding.h"

namespace weir::codec {
namespace {

constexpr std::string_view kTypedNote = "framed/typed";

// The members that are columns of the table.
std::vector<Shape::Member> RowMembers(const Shape& value, ChangeFormat format) {
  if (format == ChangeFormat::kCanal || value.kind != Shape::Kind::kRecord) return {};
  std::vector<Shape::Member> members = value.members;
  if (format == ChangeFormat::kJson) {
    std::erase_if(members, [](const Shape::Member& member) { return member.name == "__op"; });
    return members;
  }
  const auto after = std::ranges::find(members, "after", &Shape::Member::name);
  return after == members.end() ? std::vector<Shape::Member>()
                                : RowMembers(after->shape->Unwrapped(), ChangeFormat::kJson);
}

}  // namespace

bool IsTypedBySchemas(const DecoderState& state) { return state.notes.contains(kTypedNote); }

ChangeUnframer::ChangeUnframer(const DecoderState& state, ChangeFormat format)
    : state_(state), format_(format), has_descriptor_(state.options.contains(kDescriptorOption)) {}

const Record* ChangeUnframer::Unframe(const Record& record, Version version) {
  grown_.reset();
  const bool key_changed = record.key && FramedId(*record.key) && UnframeKey(*record.key, version);
  const bool value_changes = record.value && (has_descriptor_ || FramedId(*record.value));
  if (!key_changed && !value_changes) return nullptr;
  record_ = record;
  if (key_changed) record_.key = key_;
  if (value_changes) {
    UnframeValue(*record.value, version);
    record_.value = value_;
  }
  return &record_;
}

ChangeUnframer::Known& ChangeUnframer::Resolve(ByFrame<Known>& known, std::string_view bytes,
                                               Version version) {
  Known* found = known.Find(bytes);
  return found != nullptr ? *found : known.Add({Frame::Of(bytes, state_, version)});
}

// A key may start with a zero byte by chance, and the value may not need it.
bool ChangeUnframer::UnframeKey(std::string_view key, Version version) try {
  if (keys_.Find(key) == nullptr && !Frame::Resolves(key, state_, version)) return false;
  Resolve(keys_, key, version).frame.ToJson(key, parser_, key_);
  return true;
} catch (const Error&) {
  return false;
}

void ChangeUnframer::UnframeValue(std::string_view value, Version version) {
  Known& known = Resolve(values_, value, version);
  try {
    known.frame.ToJson(value, parser_, value_);
    if (known.fits != state_.layout.schema) Grow(known);
  } catch (const Error& error) {
    throw Error(ErrorKind::kInvalid, "{}", known.frame.Blame(error.what()));
  }
}

void ChangeUnframer::Grow(Known& known) {
  const BindRules rules{.language = known.frame.schema->type, .as_json = true, .keyed = true};
  grown_ = BindMembers(RowMembers(*known.frame.shape, format_), state_, rules).grown;
  if (grown_) {
    grown_->notes.emplace(kTypedNote, "");
  } else {
    known.fits = state_.layout.schema;
  }
}

}  // namespace weir::codec
