#include "cluster/leases.h"

#include "base/logging.h"

namespace weir::cluster {
namespace {

constexpr std::chrono::seconds kReconcilePause{1};

}  // namespace

Leases::Leases(const Cluster& cluster, Locks& locks)
    : cluster_(cluster), locks_(locks), task_("leases", kReconcilePause, [this] { Reconcile(); }) {}

Cluster::Hold Leases::Compete(Duty duty, LeaseEvents events) {
  const auto lease = std::make_shared<Lease>();
  lease->duty = std::move(duty);
  lease->events = std::move(events);
  const std::scoped_lock lock(mutex_);
  const auto place = leases_.insert(leases_.end(), lease);
  task_.Wake();
  return {lease.get(), [this, lease, place](void*) {
            {
              const std::scoped_lock lease_lock(lease->mutex);
              lease->has_ended = true;
              LetGo(*lease);
            }
            const std::scoped_lock list_lock(mutex_);
            leases_.erase(place);
          }};
}

void Leases::Reconcile() {
  std::unique_lock lock(mutex_);
  const std::vector<std::shared_ptr<Lease>> leases(leases_.begin(), leases_.end());
  lock.unlock();
  for (const std::shared_ptr<Lease>& lease : leases) {
    const std::scoped_lock lease_lock(lease->mutex);
    if (!lease->has_ended) Reconcile(*lease);
  }
}

void Leases::Reconcile(Lease& lease) {
  if (!cluster_.IsMine(lease.duty)) return LetGo(lease);
  const auto now = std::chrono::steady_clock::now();
  if (!lease.ticket && now >= lease.not_before) {
    lease.ticket = locks_.Request({.names = {lease.duty.name}, .is_lease = true});
  }
  if (lease.is_held || !lease.ticket || !locks_.IsGranted(*lease.ticket)) return;
  try {
    lease.events.on_gain();
    lease.is_held = true;
  } catch (const std::exception& error) {
    LogWarning("cannot take over {}: {}", lease.duty.name, error.what());
    lease.not_before = now + kReconcilePause;
    LetGo(lease);
  }
}

void Leases::LetGo(Lease& lease) {
  if (std::exchange(lease.is_held, false)) lease.events.on_loss();
  if (const auto ticket = std::exchange(lease.ticket, std::nullopt)) locks_.Release(*ticket);
}

}  // namespace weir::cluster
