// The task of a Subscription that reads records and delivers them.
#include <algorithm>
#include <utility>

#include "base/logging.h"
#include "base/priority.h"
#include "queue/subscriptions/subscription.h"

namespace weir::queue {
namespace {

constexpr size_t kWindowBytes = 256_KiB;

}  // namespace

void Subscription::Kick() {
  kicked_ = true;
  if (!closed_ && !std::exchange(dispatching_, true)) PostDispatch(Effort::kHot);
}

void Subscription::PostDispatch(Effort effort) {
  context_.Post(effort == Effort::kHot ? context_.prompt : context_.replay,
                [self = shared_from_this(), effort] { self->Dispatch(effort); });
}

// One step, and then to the back of the line, so that subscriptions take turns.
void Subscription::Dispatch(Effort effort) {
  if (effort != Effort::kHot) SetPriority(Priority::kBulk);
  Step step = Step::kIdle;
  try {
    step = TryDispatch(effort);
  } catch (const std::exception& error) {
    if (context_.queue.StartOf(id_.partition)) {
      LogError("cannot read for the subscription {}: {}", id_.name, error.what());
    }
    const std::scoped_lock lock(mutex_);
    DetachAll();
  }
  const std::scoped_lock lock(mutex_);
  dispatching_ = !closed_ && (kicked_ || step != Step::kIdle);
  if (dispatching_) PostDispatch(step == Step::kMustBlock ? Effort::kAny : Effort::kHot);
}

Subscription::Step Subscription::TryDispatch(Effort effort) {
  Queue& queue = context_.queue;
  const Version seen = queue.version();
  const Offset start = queue.StartOf(id_.partition).value_or(Offset());

  std::unique_lock lock(mutex_);
  kicked_ = false;
  Calls notices = std::exchange(notices_, {});
  dirty_ |= dispatcher_.Acknowledge(Before(start));
  const std::optional<Offset> wanted = dispatcher_.Wanted(NowMs());
  std::shared_ptr<const EntryWindow> window = window_;
  lock.unlock();

  for (const auto& notice : notices) notice();
  if (!wanted) return Step::kIdle;
  const bool is_new = !window || *wanted < window->covered.first || *wanted >= window->covered.end;
  if (is_new) {
    auto read = ReadEntries(queue, id_.partition, *wanted, kWindowBytes, effort);
    if (!read) return Step::kMustBlock;
    if (read->covered.end <= *wanted) {
      AwaitRecords(seen);
      return Step::kIdle;
    }
    window = std::make_shared<const EntryWindow>(std::move(*read));
  }
  Deliver(window, *wanted, is_new);
  return Step::kMore;
}

void Subscription::AwaitRecords(Version seen) {
  auto watch = context_.queue.Watch({&id_.partition, 1}, seen, [weak = weak_from_this()] {
    if (const auto self = weak.lock()) {
      const std::scoped_lock lock(self->mutex_);
      self->Kick();
    }
  });
  const std::scoped_lock lock(mutex_);
  watch_ = std::move(watch);
  window_.reset();
}

void Subscription::Deliver(const std::shared_ptr<const EntryWindow>& window, Offset from,
                           bool is_new) {
  std::vector<std::pair<Events, Delivery>> deliveries;  // Destroyed without the lock.
  {
    const std::scoped_lock lock(mutex_);
    if (is_new) {
      window_ = window;
      known_end_ = std::max(known_end_, window->covered.end);
      dirty_ |= dispatcher_.AcknowledgeGaps(*window);
    }
    for (auto& [member, handout] : dispatcher_.Offer(*window, from, NowMs())) {
      deliveries.emplace_back(
          events_.at(member),
          Delivery{.entries = std::move(handout.entries),
                   .epoch = dispatcher_.members().all().at(member).options.epoch,
                   .storage = window->storage,
                   .ticket = TicketFor(member, handout.bytes)});
    }
  }
  for (auto& [events, delivery] : deliveries) events->deliver(std::move(delivery));
}

std::shared_ptr<void> Subscription::TicketFor(MemberId member, size_t bytes) {
  return {this, [weak = weak_from_this(), member, bytes](void* /*subscription*/) {
            if (const auto self = weak.lock()) {
              const std::scoped_lock lock(self->mutex_);
              self->dispatcher_.Sent(member, bytes);
              self->Kick();
            }
          }};
}

}  // namespace weir::queue
