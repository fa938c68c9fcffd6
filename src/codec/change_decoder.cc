#include "codec/change_decoder.h"

#include "codec/change_readers.h"
#include "codec/error_rows.h"
#include "codec/framed/framed_changes.h"
#include "codec/record_format.h"

namespace weir::codec {

class ChangeDecoder::Impl {
 public:
  Impl(DecoderState state, ChangeRules rules, std::function<void(Changes)> on_changes,
       std::function<void(Decoded)> on_errors)
      : state_(std::move(state)),
        rules_(std::move(rules)),
        on_changes_(std::move(on_changes)),
        errors_(std::move(on_errors)) {}

  const DecoderState& state() const { return state_; }

  void Add(const RecordBatch& records, const Origin& origin) {
    if (!work_) work_.emplace(*this);
    const char* readable_end = records.records().view().end();
    RecordReader reader(records);
    while (const Record* record = reader.Next()) {
      std::optional<std::string> refusal = Plan(*record, origin.version, readable_end);
      if (!refusal) {
        refusal = work_->builder.Add(work_->plan.edits(), work_->plan.typed(),
                                     work_->unframer.TakeGrown(), *record, origin);
      }
      if (refusal) errors_.Add(*record, origin, *refusal);
      ++state_.records_seen;
    }
  }

  void Finish() {
    if (work_) work_->builder.Flush();
    work_.reset();
    errors_.Finish();
  }

 private:
  struct Work {
    explicit Work(Impl& decoder)
        : unframer(decoder.state_, decoder.rules_.format),
          reader(decoder.MakeReader()),
          plan(decoder.rules_),
          builder(decoder.state_, decoder.rules_, decoder.on_changes_) {}

    ChangeUnframer unframer;
    std::unique_ptr<ChangeReader> reader;
    ChangePlan plan;
    ChangeBuilder builder;
  };

  std::unique_ptr<ChangeReader> MakeReader() {
    if (rules_.format == ChangeFormat::kDebezium) return MakeDebeziumReader(state_);
    return rules_.format == ChangeFormat::kCanal ? MakeCanalReader(state_) : MakeJsonReader();
  }

  std::optional<std::string> Plan(const Record& given, Version version, const char* readable_end) {
    try {
      const Record* unframed = work_->unframer.Unframe(given, version);
      const Record& record = unframed != nullptr ? *unframed : given;
      if (unframed != nullptr && record.value) readable_end = record.value->end();
      work_->plan.Start(record, work_->builder.columns());
      work_->reader->Read(record, readable_end, work_->plan);
      return std::nullopt;
    } catch (const Error& error) {
      return error.what();
    }
  }

  DecoderState state_;
  ChangeRules rules_;
  std::function<void(Changes)> on_changes_;
  ErrorRows errors_;
  std::optional<Work> work_;  // Made when first needed, and dropped by Finish().
};

ChangeDecoder::ChangeDecoder(DecoderState state, ChangeRules rules,
                             std::function<void(Changes)> on_changes,
                             std::function<void(Decoded)> on_errors)
    : impl_(std::make_unique<Impl>(std::move(state), std::move(rules), std::move(on_changes),
                                   std::move(on_errors))) {}

ChangeDecoder::~ChangeDecoder() = default;

void ChangeDecoder::Add(const RecordBatch& records, const Origin& origin) {
  impl_->Add(records, origin);
}

void ChangeDecoder::Finish() { impl_->Finish(); }

const DecoderState& ChangeDecoder::state() const { return impl_->state(); }

std::optional<std::string> FindMisfit(const DecoderState& state, const ChangeRules& rules,
                                      const RecordBatch& records) {
  std::optional<std::string> reason;
  ChangeDecoder decoder(state, rules, [](const Changes&) {}, KeepFirstReason(reason));
  decoder.Add(records, kNextOrigin);
  decoder.Finish();
  return reason;
}

}  // namespace weir::codec
