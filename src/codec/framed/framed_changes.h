// Lets a keyed table take Avro, Protobuf and JSON with a schema. It keeps no record's bytes, so
// they become JSON for its readers of changes, and their schemas give the columns their types.
#pragma once

#include <optional>
#include <string>

#include "codec/changes.h"
#include "codec/framed/frames.h"

namespace weir::codec {

// Whether schemas have typed some of the table's columns, which then read JSON as declared ones do.
bool IsTypedBySchemas(const DecoderState& state);

class ChangeUnframer {
 public:
  // The state outlives it.
  ChangeUnframer(const DecoderState& state, ChangeFormat format);

  // Null if the record needs no change. Valid until the next call. Throws kInvalid with the reason
  // for `t$errors`.
  const Record* Unframe(const Record& record, Version version);

  // Of the last record: the state with the columns that its schema asks for, if any were missing.
  std::optional<DecoderState> TakeGrown() { return std::exchange(grown_, std::nullopt); }

 private:
  struct Known {
    Frame frame;
    SchemaPtr fits;  // A schema of the table that needs no growth for it.
  };

  Known& Resolve(ByFrame<Known>& known, std::string_view bytes, Version version);
  bool UnframeKey(std::string_view key, Version version);
  void UnframeValue(std::string_view value, Version version);
  void Grow(Known& known);

  const DecoderState& state_;
  const ChangeFormat format_;
  const bool has_descriptor_;
  ByFrame<Known> values_;
  ByFrame<Known> keys_;
  JsonParser parser_;
  Record record_;
  std::string key_;
  std::string value_;
  std::optional<DecoderState> grown_;
};

}  // namespace weir::codec
