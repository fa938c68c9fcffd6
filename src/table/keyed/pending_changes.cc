#include "table/keyed/pending_changes.h"

#include <algorithm>

#include "base/text.h"

namespace weir::table {
namespace {

// Of a node of a hash table and its strings.
constexpr size_t kNodeBytes = 96;

}  // namespace

Preview::Preview(const KeyDefinition& key, KeyIndex* index, codec::Layout layout, Version version,
                 size_t max_bytes)
    : index_(index),
      layout_(std::move(layout)),
      version_(version),
      max_bytes_(max_bytes),
      applier_(key, *this),
      builder_(*layout_.schema) {}

void Preview::Apply(const codec::Changes& changes, Timestamp time) {
  const auto sorted = std::ssize(replaced_);
  applier_.Apply(changes, *layout_.schema, version_, time);
  std::sort(replaced_.begin() + sorted, replaced_.end());
  std::ranges::inplace_merge(replaced_, replaced_.begin() + sorted);

  if (builder_.row_count() > 0) {
    bytes_ += pieces_.emplace_back(layout_, builder_.Finish()).memory_bytes();
  }
  std::ranges::sort(own_replaced_);
  for (Piece& piece : pieces_) piece.Remove(own_replaced_);
  own_replaced_.clear();
  std::erase_if(pieces_, [&](const Piece& piece) {
    if (piece.empty()) bytes_ -= piece.memory_bytes();
    return piece.empty();
  });
  if (bytes_ <= max_bytes_) return;
  throw Error(
      ErrorKind::kOverLimit,
      "with this server's memory, a transaction can read back at most {} of its own changes "
      "to a keyed table; commit first, or raise --memory",
      FormatBytes(max_bytes_));
}

void Preview::GetMany(std::span<const std::string_view> keys, const Found& found) {
  std::vector<std::string_view> committed;
  std::vector<size_t> places;
  for (size_t place = 0; place < keys.size(); ++place) {
    if (const auto own = entries_.find(std::string(keys[place])); own != entries_.end()) {
      found(place, own->second);
    } else {
      committed.push_back(keys[place]);
      places.push_back(place);
    }
  }
  if (index_ == nullptr || committed.empty()) return;
  index_->Get(committed, version_, *layout_.schema,
              [&](size_t index, std::string_view entry) { found(places[index], entry); });
}

void Preview::Set(std::string_view key, std::string_view entry) {
  if (entries_.insert_or_assign(std::string(key), entry).second) {
    bytes_ += key.size() + entry.size() + kNodeBytes;
  }
}

RowId Preview::NextId(std::string_view /*key*/) {
  return MakeRowId(kUncommitted, std::exchange(next_offset_, next_offset_ + 1));
}

void Preview::OnChange(const Entry* before, const Entry* after, const Entry& /*change*/) {
  if (before != nullptr && !before->fence) {
    (PartitionOf(before->id) == kUncommitted ? own_replaced_ : replaced_).push_back(before->id);
  }
  if (after != nullptr && !after->fence) builder_.Add(*after);
}

// It will go to `t$errors` at the commit.
void Preview::OnRefusal(int64_t /*row*/, const std::string& /*reason*/) {}

void ReadKeys::Add(const KeyDefinition& key, const codec::Changes& changes, Version read_at) {
  if (!first_read_) first_read_ = read_at;
  whole_table_ |= key.columns.empty() || hashes_.size() * sizeof(size_t) > max_bytes_;
  if (whole_table_) return;
  VisitKeys(key, changes, [&](std::string_view bytes) {
    if (bytes_ > max_bytes_ / 8) {
      hashes_.push_back(std::hash<std::string_view>()(bytes));
    } else if (read_at_.try_emplace(std::string(bytes), read_at).second) {
      bytes_ += bytes.size() + kNodeBytes;
    }
  });
}

bool ReadKeys::AnyChanged(KeyIndex& index, Version last_write) {
  if (!first_read_ || last_write <= *first_read_) return false;
  if (whole_table_) return true;
  std::ranges::sort(hashes_);
  const auto was_read = [&](std::string_view key) {
    return std::ranges::binary_search(hashes_, std::hash<std::string_view>()(key));
  };
  if (!hashes_.empty() && index.AnyChangedAfter(*first_read_, was_read)) return true;

  std::vector<std::string_view> keys;
  std::vector<Version> versions;
  for (const auto& [key, version] : read_at_) {
    keys.push_back(key);
    versions.push_back(version);
  }
  return index.AnyChanged(keys, versions);
}

}  // namespace weir::table
