// Builds a keyed table's changes from rows given as JSON objects, and grows its schema for them.
//
// The rows of one record are taken all or not at all, and a record that is refused adds no column.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "codec/change_decoder.h"
#include "codec/shredder.h"

namespace weir::codec {

// One change, its row in the forms that docs/json.md gives for declared columns.
struct Edit {
  ChangeKind kind = ChangeKind::kUpsert;
  std::string_view row;
  std::optional<JsonValue> parsed;  // Of `row`, if the caller has it.
};

// The builder's columns as of one schema.
class KeyedColumns {
 public:
  KeyedColumns(const DecoderState& state, const ChangeRules& rules);

  Shredder& shredder() { return shredder_; }

  // The column that takes the member with this key. These are null for a column yet to be inferred.
  const FieldNode* Find(std::string_view key) const { return shredder_.Find(key); }
  const std::vector<const FieldNode*>& key() const { return key_; }
  const FieldNode* sequence() const { return sequence_; }

 private:
  const FieldNode* Fix(std::string_view name);

  Shredder shredder_;
  std::vector<const FieldNode*> key_;
  const FieldNode* sequence_;
};

class ChangeBuilder {
 public:
  // All three outlive it.
  ChangeBuilder(DecoderState& state, const ChangeRules& rules,
                const std::function<void(Changes)>& sink);

  // Valid until the next Add().
  const KeyedColumns& columns() const { return *columns_; }

  // `typed` are columns to add, each named by its JSON key, before any is inferred from a value.
  // `grown` is a state to go on with, if the record is taken. Returns why it is refused, if it is.
  std::optional<std::string> Add(std::span<const Edit> edits, std::span<const Field> typed,
                                 std::optional<DecoderState> grown, const Record& record,
                                 const Origin& origin);

  void Flush();

 private:
  // The schema that a record is being tried on.
  struct Trial {
    DecoderState state;
    std::unique_ptr<KeyedColumns> columns;
  };

  Fit Shred(const Edit& edit, KeyedColumns& columns, DecoderState& state);
  bool HasKey(KeyedColumns& columns);
  bool HasRequired(ChangeKind kind, Shredder& shredder);
  bool Try(std::span<const Edit> edits, std::span<const Field> typed, std::optional<Trial>& trial);
  Trial TrialOf(DecoderState state) const;
  void Grow(const Growth& growth, std::optional<Trial>& trial) const;
  void Commit(ChangeKind kind, const Record& record, const Origin& origin);

  DecoderState& state_;
  const ChangeRules& rules_;
  const std::function<void(Changes)>& sink_;
  std::unique_ptr<KeyedColumns> columns_;
  JsonParser parser_;
  Record stripped_;  // The record in hand, less its key and value.
  std::vector<ChangeKind> kinds_;
  std::vector<bool> present_;
  std::string reason_;
};

}  // namespace weir::codec
