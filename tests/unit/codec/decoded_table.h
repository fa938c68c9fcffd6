// Feeds a Decoder and keeps what it makes, for tests to look at.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "codec/decoder.h"

namespace weir::codec {

using Value = std::optional<std::string>;
using Values = std::vector<Value>;
using Texts = std::vector<std::string>;

RecordBatch BatchOf(const Values& values);

// Fields and types, written as SQL has them.
Field Column(std::string name, Type type, bool required = false);
Field Column(std::string name, std::string_view sql, bool required = false);
Type Decimal(int precision, int scale);
Type ListOf(Type element);
Type MapOf(Type key, Type value);
Type StructOf(std::vector<Field> fields);

class DecodedTable {
 public:
  explicit DecodedTable(DecoderState state = DecoderState::Initial(Format::kUndecided, nullptr));
  explicit DecodedTable(std::vector<Field> declared);

  // As one batch. Fails the test unless each record renders back, both as it was decoded and
  // under the schema that the table has now.
  void Produce(const Values& values);

  // Without those checks, and without finishing.
  void Add(const RecordBatch& records);
  void Insert(const Batch& rows, const SchemaPtr& schema);
  void Finish() { decoder_->Finish(); }

  // Goes on with a new decoder, from the stored form of this one's state.
  void Restart();

  const DecoderState& state() const { return decoder_->state(); }
  const std::vector<Decoded>& batches() const { return batches_; }

  // "a BIGINT, b VARCHAR".
  std::string Columns() const;

  // The values of a column as Arrow prints them, "null" for a null.
  Texts ValuesOf(const std::string& column, Side side = Side::kRows) const;
  Texts Reasons() const { return ValuesOf("reason", Side::kErrors); }

  // Of both sides, by offset.
  Values Replay(bool conformed) const;

  // The rows under today's schema as JSON objects, made without their residuals.
  Texts Rows() const;

  std::vector<std::string> Residuals() const;
  size_t DistinctResiduals() const;

  // The one batch of the table's own columns, as SQL would hand them in.
  Batch UserColumns() const;

 private:
  Origin NextOrigin(int64_t count);
  Decoded Conformed(const Decoded& decoded) const;
  void Start(DecoderState state);

  std::unique_ptr<Decoder> decoder_;
  std::vector<Decoded> batches_;
  Values produced_;
  Offset next_offset_;
};

}  // namespace weir::codec
