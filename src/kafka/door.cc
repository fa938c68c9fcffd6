#include "kafka/door.h"

#include <atomic>
#include <cerrno>
#include <map>
#include <utility>
#include <vector>

#include "base/logging.h"
#include "base/uuid.h"
#include "kafka/broker.h"
#include "kafka/connection.h"
#include "kafka/network.h"

namespace weir::kafka {
namespace {

using namespace std::chrono_literals;

constexpr size_t kWorkerThreads = 4;
constexpr auto kSweepInterval = 500ms;
constexpr auto kAcceptRetry = 100ms;

std::string FindOrMakeClusterId(table::Store& store) {
  constexpr std::string_view kKey = "kafka/cluster-id";
  if (auto id = store.GetState(kKey)) return std::move(*id);
  std::string id = Uuid::Random().ToString();
  store.Commit({table::StateEntry(kKey, id)});
  return id;
}

DoorOptions WithPort(DoorOptions options, uint16_t port) {
  if (options.advertised && options.advertised->port == 0) options.advertised->port = port;
  return options;
}

// One thread and the connections that it serves. Only `loop` is for other threads.
struct Shard {
  void Sweep() {
    for (const auto& [key, connection] : std::map(connections)) connection->CloseIfStalled();
    sweep.Set(kSweepInterval, [this] { Sweep(); });
  }

  void CloseAll() {
    sweep.Cancel();
    for (const auto& [key, connection] : std::map(connections)) connection->Close();
  }

  const std::shared_ptr<Loop> loop = std::make_shared<Loop>();
  Alarm sweep{loop};
  std::map<Connection*, std::shared_ptr<Connection>> connections;
};

}  // namespace

Broker::Broker(queue::Queue& given_queue, DoorOptions given_options)
    : queue(given_queue),
      options(std::move(given_options)),
      cluster_id(FindOrMakeClusterId(queue.store())),
      workers(std::in_place, "kafka-worker", kWorkerThreads),
      replayers(std::in_place, "kafka-replay", options.replay_threads) {}

class Door::Impl {
 public:
  Impl(net::Listener listener, queue::Queue& queue, DoorOptions options)
      : broker_(
            std::make_shared<Broker>(queue, WithPort(std::move(options), listener.address.port))),
        shards_(broker_->options.network_threads),
        listener_(shards_.at(0).loop, std::move(listener.socket)),
        retry_(shards_[0].loop) {
    for (Shard& shard : shards_) shard.loop->Post([&shard] { shard.Sweep(); });
    shards_[0].loop->Post([this] { Accept(); });
  }

  ~Impl() {
    for (Shard& shard : shards_) {
      shard.loop->Stop([&] {
        if (&shard == shards_.data()) StopAccepting();
        shard.CloseAll();
      });
    }
    broker_->workers.reset();
    broker_->replayers.reset();
  }

 private:
  void Accept() {
    listener_.Accept([this](Descriptor socket, int error) {
      if (!accepting_) return;
      if (socket.valid()) {
        Admit(std::move(socket));
      } else if (error != ECONNABORTED && error != EINTR) {
        Complain(DescribeErrno(error));
        return retry_.Set(kAcceptRetry, [this] { Accept(); });
      }
      Accept();
    });
  }

  void StopAccepting() {
    accepting_ = false;
    retry_.Cancel();
    listener_.Close();
  }

  void Admit(Descriptor socket) {
    const size_t limit = broker_->options.max_connections;
    if (open_connections_ >= limit) return Complain(fmt::format("{} are open, the limit", limit));
    complained_ = false;
    ++open_connections_;
    Shard& shard = shards_[turn_++ % shards_.size()];
    shard.loop->Post([this, &shard, owned = std::make_shared<Descriptor>(std::move(socket))] {
      Serve(shard, std::move(*owned));
    });
  }

  void Serve(Shard& shard, Descriptor socket) {
    std::shared_ptr<Connection> connection;
    try {
      connection = std::make_shared<Connection>(broker_, shard.loop, std::move(socket),
                                                [this, &shard](Connection& closed) {
                                                  --open_connections_;
                                                  shard.connections.erase(&closed);
                                                });
    } catch (...) {
      --open_connections_;
      throw;
    }
    shard.connections.emplace(connection.get(), connection);
    connection->Advance();
  }

  // Once for each run of refusals.
  void Complain(std::string_view reason) {
    if (!std::exchange(complained_, true)) LogWarning("kafka: refusing connections: {}", reason);
  }

  const std::shared_ptr<Broker> broker_;
  std::vector<Shard> shards_;
  std::atomic<size_t> open_connections_ = 0;

  // For the first shard's thread.
  Socket listener_;
  Alarm retry_;
  size_t turn_ = 0;
  bool accepting_ = true;
  bool complained_ = false;
};

Door::Door(net::Listener listener, queue::Queue& queue, DoorOptions options)
    : impl_(std::make_unique<Impl>(std::move(listener), queue, std::move(options))) {}

Door::~Door() = default;

}  // namespace weir::kafka
