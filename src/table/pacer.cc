#include "table/pacer.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "base/log_fields.h"
#include "base/logging.h"
#include "base/priority.h"
#include "table/duties.h"
#include "table/files/adopter.h"
#include "table/files/flusher.h"
#include "table/inbox.h"
#include "table/spread/spread.h"
#include "table/table.h"

namespace weir::table {
namespace {

using std::chrono_literals::operator""s;

// Enough for a batch whose fixed costs do not matter, and quick for a reader to decode itself.
constexpr size_t kDecodeAtBytes = 1_MiB;
constexpr auto kMaxDecodeDelay = 1s;

// A larger tail would make hardly a better file.
constexpr size_t kFullTailBytes = 128_MiB;
constexpr auto kRetryDelay = 1s;
constexpr int kTurnsPerCall = 16;

// Flushing a small table is mostly waiting for syncs, which the disk can share. A large one needs
// memory for encoding, so it has a turn to itself.
constexpr size_t kBytesPerTurn = 16_MiB;
constexpr size_t kTablesPerTurn = 32;
constexpr size_t kFlushThreads = 8;

size_t TailBytes(const Table& table) {
  return table.flusher().contents().Current()->MemoryBytes() + table.spread().memory_bytes();
}

// A keyed table's tail also has each row's two images and its entry in the index. Counted in full,
// they would end its files while those are small enough to need merging.
bool HasFullTail(const Table& table) {
  return TailBytes(table) >= kFullTailBytes * (table.key() != nullptr ? 3 : 1);
}

// As many tables from `next` as make a turn.
std::vector<TablePtr> TakeTurn(const std::function<TablePtr()>& next) {
  std::vector<TablePtr> turn;
  for (size_t bytes = 0; bytes < kBytesPerTurn && turn.size() < kTablesPerTurn;) {
    TablePtr table = next();
    if (!table) break;
    bytes += table->inbox().waiting_bytes() + TailBytes(*table);
    turn.push_back(std::move(table));
  }
  return turn;
}

std::optional<std::string> DescribeFlush(const Table& table, const std::exception_ptr& failure) {
  try {
    if (failure) std::rethrow_exception(failure);
    return std::nullopt;
  } catch (const std::exception& error) {
    return fmt::format("cannot flush {}: {}", table.name(), error.what());
  }
}

}  // namespace

Pacer::Pacer(Context& context, std::function<void()> wake)
    : context_(context), wake_(std::move(wake)), backlog_(context) {
  if (!context.options.background_work) return;
  decoders_ = std::make_unique<ThreadPool>("decode", context.options.decode_threads);
}

void Pacer::Stop() {
  std::unique_lock lock(mutex_);
  const auto decoders = std::move(decoders_);
  lock.unlock();
}

bool Pacer::ShortOfRoom() const {
  return context_.ingest_budget.used_bytes() > context_.ingest_budget.limit_bytes() / 2;
}

void Pacer::OnWrite(const TablePtr& table, bool at_home) {
  const Timestamp now = context_.clock.Now();
  const std::scoped_lock lock(mutex_);
  Unflushed& unflushed = unflushed_.try_emplace(table->id(), table, now).first->second;
  const Spread& spread = table->spread();
  if (!at_home && spread.waiting_bytes() == 0) return;
  if (at_home && backlog_.WantsFlush(table->id())) wake_();
  if (!unflushed.undecoded_since) unflushed.undecoded_since = now;
  const size_t waiting =
      spread.has_runs() ? spread.waiting_bytes() : table->inbox().waiting_bytes();
  if (waiting >= kDecodeAtBytes || ShortOfRoom()) PostDecode(unflushed);
}

void Pacer::OnDrop(const TablePtr& table) {
  backlog_.OnFlushed(table->id(), Version::Max());
  const std::scoped_lock lock(mutex_);
  unflushed_.erase(table->id());
  decode_failures_.erase(table->id());
  ForgetPastFlushFailure();
  // One that can be brought back has been flushed, and must stay in the budget.
  if (table->inbox().waiting_bytes() + TailBytes(*table) == 0) return;
  const auto release = [this, table] {
    if (table->adopter().pending() && table->adopter().Covers(table->inbox().last_write())) {
      return LetGo(table);
    }
    table->inbox().Shed();
    table->flusher().contents().LeaveBudget();
    OnTailChanged();
  };
  if (decoders_) decoders_->Post(release);  // It may have to wait, which the log's thread must not.
}

void Pacer::DecodeDue() {
  const Timestamp now = context_.clock.Now();
  backlog_.Review();
  const bool all = ShortOfRoom();
  const std::scoped_lock lock(mutex_);
  for (auto& [id, unflushed] : unflushed_) {
    const auto& since = unflushed.undecoded_since;
    if (since && (all || now - *since >= kMaxDecodeDelay || now < *since)) PostDecode(unflushed);
    if (decoders_ && unflushed.table->adopter().has_news() &&
        !std::exchange(unflushed.let_go_posted, true)) {
      decoders_->Post([this, table = unflushed.table] { LetGo(table); });
    }
  }
}

void Pacer::PostDecode(Unflushed& unflushed) {
  if (!decoders_ || std::exchange(unflushed.decode_posted, true)) return;
  decoders_->Post([this, table = unflushed.table] { Decode(table); });
}

void Pacer::Decode(const TablePtr& table) {
  SetPriority(Priority::kBulk);
  {
    const std::scoped_lock lock(mutex_);
    const auto found = unflushed_.find(table->id());
    if (found == unflushed_.end()) return;  // A flush has it, or it was dropped.
    found->second.decode_posted = false;
    found->second.undecoded_since.reset();
  }
  std::optional<DecodeFailure> failure;
  try {
    Spread& spread = table->spread();
    spread.DecodeAhead();
    if (!spread.has_runs() || IsHome(context_.cluster, *table->definition())) {
      table->inbox().DecodeThrough(spread.EagerLimit());
    }
  } catch (const std::exception& error) {
    const auto* ours = dynamic_cast<const Error*>(&error);
    failure = {table,
               fmt::format("cannot decode the records of {}: {}", table->name(), error.what()),
               ours != nullptr && ours->kind() == ErrorKind::kUnavailable};
  }
  NoteDecode(table, failure);
  if (HasFullTail(*table)) wake_();
  if (failure) table->inbox().Shed();  // Or its writes would hold back those of all other tables.
}

void Pacer::LetGo(const TablePtr& table) {
  try {
    table->adopter().LetGo();
  } catch (const std::exception& error) {
    LogDebug("the last commit of {} will be adopted later: {}", table->name(), error.what());
  }
  const std::scoped_lock lock(mutex_);
  const auto found = unflushed_.find(table->id());
  if (found != unflushed_.end()) found->second.let_go_posted = false;
}

void Pacer::NoteDecode(const TablePtr& table, std::optional<DecodeFailure> failure) {
  const Timestamp now = context_.clock.Now();
  const std::scoped_lock lock(mutex_);
  if (!failure || table->flusher().dropped()) {
    decode_failures_.erase(table->id());
    return;
  }
  if (!decode_failures_.contains(table->id())) {
    const LogField field("table", fmt::to_string(table->name()));
    LogError("{}. They are safe in the log", failure->reason);
  }
  decode_failures_[table->id()] = std::move(*failure);
  unflushed_.try_emplace(table->id(), table, now).first->second.undecoded_since = now;
}

// Until then small tails wait, since a flush costs much the same however few its rows.
bool Pacer::TailsAreCrowded() const {
  return context_.tail_budget.used_bytes() >= context_.options.tail_bytes / 2;
}

void Pacer::OnTailChanged() {
  std::optional<Reservation>
      opened;  // Giving it back calls waiting writers, so not under the lock.
  const std::scoped_lock lock(mutex_);
  const size_t used = context_.tail_budget.used_bytes();
  if (used > context_.options.tail_bytes && !flush_failure_) {
    if (!gate_) gate_ = context_.ingest_budget.Charge(context_.ingest_budget.limit_bytes());
  } else {
    opened.swap(gate_);
  }
  if (TailsAreCrowded()) wake_();
}

std::optional<std::string> Pacer::Refusal(TableId table) const {
  if (auto refusal = backlog_.Refusal(table)) return refusal;
  const std::scoped_lock lock(mutex_);
  if (const auto failed = decode_failures_.find(table); failed != decode_failures_.end()) {
    size_t waiting = 0;
    for (const auto& [id, each] : decode_failures_) waiting += each.table->inbox().waiting_bytes();
    if (!failed->second.may_pass || waiting > context_.options.tail_bytes) {
      return failed->second.reason;
    }
  }
  return context_.tail_budget.used_bytes() > context_.options.tail_bytes ? flush_failure_
                                                                         : std::nullopt;
}

bool Pacer::IsDue(const Unflushed& unflushed, Timestamp now) const {
  const Table& table = *unflushed.table;
  const bool is_old = std::chrono::abs(now - unflushed.since) >= context_.options.max_tail_age;
  if (!context_.cluster.is_shared()) return is_old;
  if (unflushed.flush_failed_at || (is_old && table.flusher().in_doubt())) return true;
  return (is_old || backlog_.WantsFlush(table.id())) &&
         IsHome(context_.cluster, *table.definition());
}

TablePtr Pacer::TakeNextToFlush() {
  const Timestamp now = context_.clock.Now();
  const std::scoped_lock lock(mutex_);
  const bool crowded = TailsAreCrowded();
  const bool any_large = context_.tail_budget.used_bytes() >= kFullTailBytes;
  auto largest = unflushed_.end();
  auto old = unflushed_.end();
  size_t largest_bytes = 0;
  for (auto at = unflushed_.begin(); at != unflushed_.end(); ++at) {
    const Unflushed& unflushed = at->second;
    const auto& failed_at = unflushed.flush_failed_at;
    if (failed_at && std::chrono::abs(now - *failed_at) < kRetryDelay) continue;
    if (IsDue(unflushed, now)) old = at;
    if (!crowded && !(any_large && HasFullTail(*unflushed.table))) continue;
    const size_t bytes = TailBytes(*unflushed.table);
    if (bytes > largest_bytes) std::tie(largest, largest_bytes) = std::pair(at, bytes);
  }
  const auto next = largest != unflushed_.end() ? largest : old;
  return next == unflushed_.end() ? nullptr : unflushed_.extract(next).mapped().table;
}

std::vector<std::exception_ptr> Pacer::FlushTogether(std::span<const TablePtr> tables) const {
  std::vector<std::exception_ptr> failures(tables.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < tables.size(); i = next++) {
      try {
        tables[i]->Flush();
      } catch (const std::exception&) {
        // A drop follows in the log, so recovery will not want that table's rows.
        if (!tables[i]->flusher().dropped()) failures[i] = std::current_exception();
      }
    }
  };
  const size_t threads = context_.options.background_work ? kFlushThreads : 1;
  std::vector<std::jthread> helpers;
  while (helpers.size() + 1 < std::min(threads, tables.size())) helpers.emplace_back(work);
  work();
  helpers.clear();
  return failures;
}

void Pacer::ForgetFlushedElsewhere() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(unflushed_, [&](const auto& entry) {
    const Table& table = *entry.second.table;
    return table.inbox().waiting_bytes() == 0 && TailBytes(table) == 0 &&
           table.adopter().Covers(table.inbox().last_write()) && !table.flusher().in_doubt() &&
           !entry.second.flush_failed_at && !decode_failures_.contains(entry.first);
  });
}

void Pacer::FlushDue() {
  if (context_.options.background_work) SetPriority(Priority::kBulk);
  if (context_.cluster.is_shared()) ForgetFlushedElsewhere();
  // Bounded, so that the caller gets to its other work under any load.
  for (int turns = 0; turns < kTurnsPerCall; ++turns) {
    const std::vector<TablePtr> turn = TakeTurn([this] { return TakeNextToFlush(); });
    if (turn.empty()) return;
    const std::vector<std::exception_ptr> failures = FlushTogether(turn);
    for (size_t i = 0; i < turn.size(); ++i) {
      if (!turn[i]->flusher().dropped()) NoteFlush(turn[i], DescribeFlush(*turn[i], failures[i]));
    }
    OnTailChanged();
  }
  wake_();
}

void Pacer::FlushAll(const std::vector<TablePtr>& tables) {
  std::exception_ptr first_failure;
  for (auto next = tables.begin(); next != tables.end();) {
    const auto turn = TakeTurn([&] { return next != tables.end() ? *next++ : nullptr; });
    for (const std::exception_ptr& failure : FlushTogether(turn)) {
      if (!first_failure) first_failure = failure;
    }
    // With many tables this takes long, and a busy one must not wait for it.
    if (TailsAreCrowded()) FlushDue();
  }
  if (first_failure) std::rethrow_exception(first_failure);
}

void Pacer::NoteFlush(const TablePtr& table, std::optional<std::string> failure) {
  const Timestamp now = context_.clock.Now();
  const std::scoped_lock lock(mutex_);
  if (failure) {
    const LogField field("table", fmt::to_string(table->name()));
    if (!flush_failure_) LogError("{}. Its rows are safe in the log", *failure);
    flush_failure_ = std::move(failure);
    if (!flush_trouble_) flush_trouble_.emplace(Trouble::Kind::kFlushFails);
    Unflushed& unflushed = unflushed_.try_emplace(table->id(), table, now).first->second;
    unflushed.flush_failed_at = unflushed.undecoded_since = now;
    return;
  }
  decode_failures_.erase(table->id());
  ForgetPastFlushFailure();
}

void Pacer::ForgetPastFlushFailure() {
  const auto failed = [](const auto& entry) { return entry.second.flush_failed_at.has_value(); };
  if (!flush_failure_ || std::ranges::any_of(unflushed_, failed)) return;
  flush_failure_.reset();
  flush_trouble_.reset();
}

}  // namespace weir::table
