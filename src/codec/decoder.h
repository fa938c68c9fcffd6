// Turns a table's records into rows, and grows its schema as they require.
//
// The one law: for every record, rendering its row gives back its bytes (codec/renderer.h). What
// becomes of a record depends only on the records before it, never on how they were batched, so
// recovery decodes alike.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/ids.h"
#include "codec/record_batch.h"
#include "schema/arrow_types.h"
#include "schema/schema.h"

namespace weir::codec {

// kUndecided: the first record with a value will decide.
enum class Format { kUndecided, kJson, kRaw, kCsv, kAvro, kProtobuf, kJsonSchema };

// "undecided", "json", "raw", "csv", "avro", "protobuf", "json_schema".
std::string_view NameOf(Format format);
std::optional<Format> FormatNamed(std::string_view name);

// How a table reads its records, by the names of the options in SQL: "delimiter".
using FormatOptions = std::map<std::string, std::string, std::less<>>;

class SchemaSource;

// What it takes to turn rows back into records. Every batch and file of rows has one.
struct Layout {
  Format format = Format::kUndecided;
  SchemaPtr schema;
};

// Of `t$errors`: value BLOB, which is the record's, and reason VARCHAR. Its format is kRaw.
const Layout& ErrorsLayout();

// An inferred column widens only for one of this many records at the start of its table, which
// bounds the rewrite.
inline constexpr int64_t kWideningRecords = 100'000;

// All that decoding the next record depends on.
struct DecoderState {
  Layout layout;
  bool infers = false;
  int64_t records_seen = 0;

  // Inferred columns that hold a value which widening would change.
  std::set<FieldId> unwidenable;

  // Inferred columns that a materialized table reads, and that keep their types for its sake.
  std::set<FieldId> pinned;

  // The JSON keys of the inferred fields that could not be named after them.
  std::map<FieldId, std::string> keys;

  // By field id, the print style last seen. Trying it first keeps a producer's residuals few.
  std::vector<uint64_t> styles;

  // What a keyed table has learnt of its change events: the upstream table that they are of, and
  // the DECIMAL fields whose values come in base64.
  std::string upstream_table;
  std::set<FieldId> base64_decimals;

  // Those of the table's definition, as of the next record.
  FormatOptions options;

  // What a format has learnt and no other reads. Keys start with its name and a slash: "csv/...".
  std::map<std::string, std::string, std::less<>> notes;

  // The keys of dropped fields, with their structs' ids or zero. None becomes a field again.
  std::set<std::pair<FieldId, std::string>> dropped_keys;

  // The last layout before each ALTER TABLE that older residuals do not outlast. Oldest first.
  std::vector<Layout> earlier;

  // Resolves the ids of registry-framed records. Not stored: the table sets it. May be null.
  std::shared_ptr<const SchemaSource> schemas;

  // `declared` is null for a table that infers its columns, and for a raw one.
  static DecoderState Initial(Format format, SchemaPtr declared, FormatOptions options = {});

  std::string Serialize() const;

  // Throws kCorrupt.
  static DecoderState Parse(std::string_view text);
};

// Where the log put a run of records.
struct Origin {
  PartitionId partition;
  Offset first_offset;
  Version version;
};

// Which of a table's two Iceberg tables a row is in: `t` or `t$errors`.
enum class Side { kRows, kErrors };

struct Decoded {
  Side side = Side::kRows;
  Layout layout;
  Batch rows;  // Never empty, and at most a few MiB unless one record is larger.
};

// Holds almost no memory after Finish(), so each table keeps one. Not thread-safe.
class Decoder {
 public:
  // `sink` gets every row once, in the order added on each side.
  Decoder(DecoderState state, std::function<void(Decoded)> sink);
  ~Decoder();

  // A record that does not fit goes to kErrors with the reason. Never throws for what a record
  // holds.
  void Add(const RecordBatch& records, const Origin& origin);

  // Rows written by SQL: the user's columns of `schema`, which this table had at some time. They
  // get consecutive offsets, `time` to the millisecond, and no residual. A row with an integer that
  // a column widened since cannot hold goes to kErrors, as JSON. Batches are as large as `rows`.
  void AddRows(const Batch& rows, const SchemaPtr& schema, const Origin& origin, Timestamp time);

  // Hands the sink the rows still being built.
  void Finish();

  // Its layout's schema is the same object until it changes.
  const DecoderState& state() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// Why the first record that would go to kErrors after `state` would do so, if any would.
std::optional<std::string> FindMisfit(const DecoderState& state, const RecordBatch& records);

// `rows` as they would be under `to`, a later layout of the same table: the same rows in the same
// order, rendering to the same bytes. Copies nothing when `to` only adds or renames fields.
Batch Conform(const Batch& rows, const Layout& from, const Layout& to);

}  // namespace weir::codec
