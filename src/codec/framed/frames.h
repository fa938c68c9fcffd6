// Finds the schema of a key or a value from its frame, or from its table's descriptor.
#pragma once

#include <deque>
#include <string>
#include <string_view>

#include "codec/decoder.h"
#include "codec/framed/descriptor_option.h"
#include "codec/framed/shape.h"
#include "codec/json_parser.h"

namespace weir::codec {

// What keys or values have in common that start alike.
struct Frame {
  // Throws kInvalid with the reason for `t$errors`.
  static Frame Of(std::string_view value, const DecoderState& state, Version version);

  // Whether `bytes` start with the id of a schema.
  static bool Resolves(std::string_view bytes, const DecoderState& state, Version version);

  bool Starts(std::string_view value) const {
    return bytes.empty() ? !value.starts_with('\0') : value.starts_with(bytes);
  }

  // Sets `json` to what follows the frame. Throws kInvalid if that is no value of the schema.
  void ToJson(std::string_view value, JsonParser& parser, std::string& json) const;

  // The reason for `t$errors` of a value with this frame.
  std::string Blame(std::string_view fault) const;

  std::string bytes;  // With Protobuf's indexes. Empty for a bare value.
  WriterSchemaPtr schema;
  const Shape* shape = nullptr;
};

// What has been worked out for each frame lately. `Entry` has a `frame`.
template <typename Entry>
class ByFrame {
 public:
  Entry* Find(std::string_view value) {
    if (last_ != nullptr && last_->frame.Starts(value)) return last_;
    for (Entry& entry : entries_) {
      if (entry.frame.Starts(value)) return last_ = &entry;
    }
    return nullptr;
  }

  // May forget all others.
  Entry& Add(Entry entry) {
    if (entries_.size() == kMaxEntries) Clear();
    return *(last_ = &entries_.emplace_back(std::move(entry)));
  }

  void Clear() {
    entries_.clear();
    last_ = nullptr;
  }

 private:
  static constexpr size_t kMaxEntries = 128;

  std::deque<Entry> entries_;
  Entry* last_ = nullptr;
};

}  // namespace weir::codec
