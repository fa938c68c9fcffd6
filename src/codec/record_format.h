// What a format of records implements so that a table can take it, and give it back.
//
// A residual says all that its row needs beside the columns, so a file's rows render from the file
// and its schema alone: with no option of the table's, and no registry.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "codec/decoder.h"
#include "codec/row_builder.h"

namespace weir::codec {

// The first byte of a residual. Stored, so the numbers never change.
enum class ResidualKind : char {
  kNote = 0,      // See codec/residual.h.
  kJson = 1,      // See codec/residual.h. Alone, it is a null value in any format.
  kVerbatim = 2,  // The rest is the record's value.
  kCsv = 3,
  kAvro = 4,
  kProtobuf = 5,
};

// For trying records that are not in the log yet: all that is there came before them.
inline constexpr Origin kNextOrigin{.version = Version(INT64_MAX)};

// The rows that a format is building, and the state that they are built under.
class RowTarget {
 public:
  // Both outlive it.
  RowTarget(DecoderState& state, const std::function<void(Decoded)>& sink)
      : state_(state), sink_(sink), rows_(state.layout) {}

  DecoderState& state() { return state_; }
  RowBuilder& rows() { return rows_; }

  // Goes on under `later`, between two rows. The builders of the columns are new ones afterwards.
  void Evolve(DecoderState later);

  // Hands on the rows built so far.
  void Flush();

 private:
  DecoderState& state_;
  const std::function<void(Decoded)>& sink_;
  RowBuilder rows_;
};

// Made with a RowTarget, and dropped at any time between records: what it learns is in the state.
class RecordFormat {
 public:
  virtual ~RecordFormat() = default;

  // Commits one row for a record whose value is not null, or changes nothing and says why not.
  // Memory may be read up to `readable_end`.
  virtual std::optional<std::string> Add(const Record& record, const Origin& origin,
                                         const char* readable_end) = 0;

  // Sets the columns that the next row has though its record's value is null. The caller commits.
  virtual void FillWithoutValue(const Record&, const Origin&) {}
};

// Made with a schema and a batch of its rows, which outlive it.
class ValuePrinter {
 public:
  virtual ~ValuePrinter() = default;

  // `residual` is the row's, less its kind. Valid until the next call. Throws kCorrupt.
  virtual std::string_view Print(std::string_view residual, int64_t row) = 0;
};

}  // namespace weir::codec
