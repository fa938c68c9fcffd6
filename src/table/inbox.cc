#include "table/inbox.h"

#include <exception>

#include "table/entries.h"

namespace weir::table {
namespace {

// Readers wait for at most one step of the pool's, so it is short.
constexpr size_t kStepBytes = 2_MiB;

// What a write costs beyond its payload, so that a flood of tiny ones is bounded too.
constexpr size_t kOverheadBytes = 768;

size_t WeightOf(const log::Entry& entry) {
  const auto* produced = std::any_cast<std::shared_ptr<const ProducedBatch>>(&entry.attachment);
  return kOverheadBytes +
         (produced != nullptr ? (*produced)->records.records().size() : entry.position.size);
}

}  // namespace

Inbox::Inbox(Context& context, Version decoded, Decode decode)
    : context_(context), decode_(std::move(decode)), last_write_(decoded) {}

Inbox::~Inbox() = default;

void Inbox::Add(Version version, Timestamp time, log::Entry entry) {
  Reservation overhead = context_.ingest_budget.Charge(entry.payload.empty() ? 0 : kOverheadBytes);
  const std::scoped_lock lock(mutex_);
  last_write_ = version;
  (log::RemovesRows(entry) ? last_removal_ : last_insert_) = version;
  if (last_removal_ == last_insert_ || entry.kind == log::EntryKind::kReparse)
    last_update_ = version;
  waiting_bytes_ += WeightOf(entry);
  writes_.push_back({version, time, std::move(entry), std::move(overhead)});
}

void Inbox::Shed() {
  std::deque<Write> heavy;  // Freeing their memory calls waiting writers, so not under the lock.
  std::unique_lock lock(mutex_);
  step_ended_.wait(lock, [&] { return !decoding_; });
  heavy.swap(writes_);
  waiting_bytes_ = 0;
  for (const Write& write : heavy) {
    writes_.push_back({write.version, write.time, WithoutPayload(write.entry)});
    waiting_bytes_ += WeightOf(writes_.back().entry);
  }
}

size_t Inbox::waiting_bytes() const {
  const std::scoped_lock lock(mutex_);
  return waiting_bytes_;
}

void Inbox::DecodeThrough(Version version) {
  while (true) {
    std::vector<const Write*> step;
    {
      std::unique_lock lock(mutex_);
      const auto done = [&] { return writes_.empty() || writes_.front().version > version; };
      step_ended_.wait(lock, [&] { return done() || !decoding_; });
      if (done()) return;
      decoding_ = true;
      step = NextStep(version);
    }

    std::exception_ptr failure;
    try {
      decode_(step);
    } catch (...) {
      failure = std::current_exception();
      step.clear();
    }
    // First, so that a full tail holds writers back before the memory below lets them in.
    context_.on_tail_changed();

    // Freeing their memory calls waiting writers, so not under the lock.
    std::vector<Write> decoded;
    {
      const std::scoped_lock lock(mutex_);
      for (; decoded.size() < step.size(); writes_.pop_front()) {
        waiting_bytes_ -= WeightOf(writes_.front().entry);
        decoded.push_back(std::move(writes_.front()));
      }
      decoding_ = false;
    }
    step_ended_.notify_all();
    if (failure) std::rethrow_exception(failure);
  }
}

// REPARSE starts a step, so that it finds every row in the contents. A change of columns ends one,
// so that a key index can be made again for them.
std::vector<const Write*> Inbox::NextStep(Version limit) const {
  std::vector<const Write*> step;
  size_t bytes = 0;
  for (const Write& write : writes_) {
    if (write.version > limit) break;
    const bool ends = bytes >= kStepBytes || write.entry.kind == log::EntryKind::kReparse;
    if (ends && !step.empty() && write.version != step.back()->version) break;
    bytes += write.entry.kind == log::EntryKind::kEvolve ? kStepBytes : WeightOf(write.entry);
    step.push_back(&write);
  }
  return step;
}

}  // namespace weir::table
