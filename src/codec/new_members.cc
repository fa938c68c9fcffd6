// What the Shredder does with a member that has no field: it stays in the residual, or gets a
// field, or shows that its object's keys are data, which no number of fields would hold.
#include <algorithm>
#include <utility>

#include "codec/shredder.h"

namespace weir::codec {
namespace {

// When the table is full, an object with fewer keys is not the one that filled it.
constexpr size_t kManyKeys = 32;

}  // namespace

bool Shredder::Unknown(const Visit& visit, std::string_view key, JsonValue value) {
  const char* const start = std::exchange(at_, EndOfValue(at_));
  const FieldNode& parent = visit.node;
  if (!(infers_ || options_.schema_evolution) || !NeedsColumn(value, parent.depth + 1)) return true;
  if (state_->dropped_keys.contains({parent.id, std::string(key)})) return true;
  if (!parent.closed) return growth_ && AddMember(visit, key, value);
  if (parent.rest != nullptr) KeepInRest(visit, key, {start, at_});
  return true;
}

bool Shredder::AddMember(const Visit& visit, std::string_view key, JsonValue value) {
  const FieldNode& parent = visit.node;
  if (HasTooManyKeys(visit, key)) return StopGrowing(parent, /*for_its_keys=*/true);
  if (growth_->AddField(parent.id, parent.depth + 1, key, value)) return true;
  if (growth_->out_of_room()) return StopGrowing(parent, parent.children.size() >= kManyKeys);
  reason_ = growth_->fault();
  return false;
}

// A record that has most of the table's columns is only wide.
bool Shredder::HasTooManyKeys(const Visit& visit, std::string_view key) const {
  const FieldNode& parent = visit.node;
  const size_t keys = parent.children.size() + growth_->CountWith(parent.id, key);
  if (keys <= options_.max_object_keys.value_or(SIZE_MAX)) return false;
  return &parent != &root_ || 2 * visit.object.size() < keys;
}

bool Shredder::StopGrowing(const FieldNode& object, bool for_its_keys) {
  if (for_its_keys && keeps_text_ && MayBecomeJson(object)) {
    growth_->Widen(object.id);
    return true;
  }
  if (growth_->Close(object.id)) return true;
  reason_ = growth_->fault();
  return false;
}

// The root is not inferred, so it never may.
bool Shredder::MayBecomeJson(const FieldNode& node) const {
  return node.inferred && !node.fixed && state_->records_seen < kWideningRecords &&
         !state_->pinned.contains(node.id) &&
         std::ranges::all_of(
             node.children,
             [&](const FieldNode& child) {
               const bool was_made_json =
                   child.stated && !child.quoted && child.kind == TypeKind::kString;
               return !node.closed && (was_made_json || MayBecomeJson(child));
             });
}

void Shredder::KeepInRest(const Visit& visit, std::string_view key, std::string_view token) {
  std::string& text = visit.node.rest_text;
  if (std::exchange(visit.node.rest->last_object, visit.serial) != visit.serial) text.clear();
  text += text.empty() ? '{' : ',';
  PrintString(key, 0, text);
  text += ':';
  text += token;
}

}  // namespace weir::codec
