#include "server/server.h"

#include <unistd.h>

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/logging.h"
#include "base/text.h"
#include "http/door.h"
#include "kafka/door.h"
#include "kv/database.h"
#include "optimizer/optimizer.h"
#include "postgres/door.h"
#include "queue/queue.h"
#include "registry/registry.h"
#include "server/admin_door.h"
#include "server/allocators.h"
#include "server/endpoints.h"
#include "server/erasure_notice.h"
#include "server/listeners.h"
#include "server/machine.h"
#include "server/memory_plan.h"
#include "server/open_store.h"
#include "server/query_allowance.h"
#include "server/system_views.h"
#include "sources/sources.h"
#include "sql/engine.h"
#include "table/store.h"
#include "views/service.h"

namespace weir::server {
namespace {

optimizer::OptimizerOptions OptimizerOptionsOf(const ServerOptions& options) {
  optimizer::OptimizerOptions chosen;
  chosen.cores = options.optimizer_cores.value_or(
      std::max(chosen.cores, static_cast<double>(UsableCores()) / 4));
  chosen.io_bytes_per_second = options.optimizer_io_bytes.value_or(chosen.io_bytes_per_second);
  return chosen;
}

// All that reads and writes the store. Members start from the top and stop from the bottom.
class Services {
 public:
  Services(table::Store& store, kv::Database& state, Listeners listeners, const MemoryPlan& plan,
           const ServerOptions& options, Storage& storage)
      : registry_(store, options.registry_url),
        optimizer_(store, OptimizerOptionsOf(options)),
        queue_(store, {.hot_bytes = plan.hot_bytes, .replay_bytes = plan.replay_bytes}),
        engine_(store, queue_,
                {.memory_bytes = plan.query_bytes,
                 .threads = plan.query_threads,
                 .spill_directory = storage.directory().spill_path(),
                 .system_views = SystemViews(queue_)}),
        allowance_(store, engine_, plan),
        views_(views::StartService(store, engine_, state, plan.view_bytes)),
        sources_(queue_, registry_.outside()),
        erasure_notice_(storage.files()),
        postgres_(SqlListeners(listeners), Extended(), {.max_held_bytes = plan.postgres_bytes}),
        admin_(std::move(listeners.admin), storage, store) {
    if (listeners.http) {
      http_.emplace(std::move(*listeners.http), store,
                    http::DoorOptions{.s3 = S3Of(storage), .registry = &registry_});
    }
    if (listeners.kafka) {
      kafka_.emplace(std::move(*listeners.kafka), queue_,
                     kafka::DoorOptions{.advertised = options.advertise,
                                        .request_bytes = plan.kafka_request_bytes,
                                        .response_bytes = plan.kafka_response_bytes,
                                        .outside_registry = registry_.outside()});
    }
  }

 private:
  static std::vector<net::Listener> SqlListeners(Listeners& listeners) {
    std::vector<net::Listener> taken;
    taken.push_back(std::move(listeners.local));
    if (listeners.postgres) taken.push_back(std::move(*listeners.postgres));
    return taken;
  }

  static std::optional<http::S3Address> S3Of(const Storage& storage) {
    if (!IsObjectPath(storage.warehouse())) return std::nullopt;
    return http::S3Address{storage.s3_endpoint(), objects::RegionFromEnvironment()};
  }

  sql::Engine& Extended() {
    engine_.Extend(*views_);
    engine_.Extend(sources_);
    engine_.Extend(erasure_notice_);
    return engine_;
  }

  registry::Registry registry_;
  optimizer::Optimizer optimizer_;
  queue::Queue queue_;
  sql::Engine engine_;
  QueryAllowance allowance_;
  std::unique_ptr<sql::Extension> views_;
  sources::Sources sources_;
  ErasureNotice erasure_notice_;
  postgres::Door postgres_;
  AdminDoor admin_;
  std::optional<http::Door> http_;
  std::optional<kafka::Door> kafka_;
};

// A file that says the server is there, and so goes when the server does.
class TransientFile {
 public:
  explicit TransientFile(std::string path) : path_(std::move(path)) {}
  TransientFile(const TransientFile&) = delete;
  ~TransientFile() { unlink(path_.c_str()); }

 private:
  std::string path_;
};

}  // namespace

class Server::Impl {
 public:
  Impl(DataDirectory directory, const ServerOptions& options)
      : directory_(std::move(directory)),
        socket_file_(fmt::format("{}/{}", directory_.path(), kSocketName)),
        admin_socket_file_(fmt::format("{}/{}", directory_.path(), kAdminSocketName)),
        memory_bytes_(options.memory_bytes.value_or(DefaultMemoryBytes(UsableMemoryBytes()))),
        trimmer_(memory_bytes_) {
    RaiseOpenFileLimit();
    Listeners listeners = Listeners::Bind(options.listen, directory_.path());
    endpoints_ = listeners.endpoints();

    LogInfo("opening {} with {} of memory", directory_.path(), FormatBytes(memory_bytes_));
    if (const size_t usable = UsableMemoryBytes(); memory_bytes_ > usable) {
      LogWarning("--memory is more than the {} that this process may use", FormatBytes(usable));
    }
    const MemoryPlan plan = MemoryPlan::For(memory_bytes_, UsableCores());
    storage_.emplace(directory_, options.storage);
    tables_.emplace(*storage_, plan, OpenStore::Mode::kServing);
    services_.emplace(tables_->store(), tables_->state(), std::move(listeners), plan, options,
                      *storage_);
  }

  const DataDirectory& directory() const { return directory_; }
  const Endpoints& endpoints() const { return endpoints_; }

  // On a full disk the server must still come up, since reads go on and SQL can make room.
  void Announce() {
    endpoints_file_.emplace(directory_.endpoints_path());
    try {
      ReplaceFile(storage_->files(), directory_.endpoints_path(),
                  EndpointsJson(endpoints_, getpid()));
    } catch (const Error& error) {
      LogWarning("serving without endpoints.json: {}", error.what());
    }
  }

  void Stop() {
    endpoints_file_.reset();
    services_.reset();
    try {
      tables_->store().Checkpoint();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kCorrupt) throw;
      throw Error(error.kind(),
                  "could not flush the tables: {}\nNothing is lost: all that was acknowledged is "
                  "in the log, {}/wal, and the next start recovers it from there.",
                  error.what(), directory_.path());
    }
  }

 private:
  const DataDirectory directory_;
  const TransientFile socket_file_;
  const TransientFile admin_socket_file_;
  const size_t memory_bytes_;
  const MemoryTrimmer trimmer_;
  Endpoints endpoints_;
  std::optional<Storage> storage_;
  std::optional<OpenStore> tables_;
  std::optional<Services> services_;
  std::optional<TransientFile> endpoints_file_;
};

Server::Server(DataDirectory directory, const ServerOptions& options)
    : impl_(std::make_unique<Impl>(std::move(directory), options)) {}

Server::~Server() = default;

const DataDirectory& Server::directory() const { return impl_->directory(); }
const Endpoints& Server::endpoints() const { return impl_->endpoints(); }
void Server::Announce() { impl_->Announce(); }
void Server::Stop() { impl_->Stop(); }

}  // namespace weir::server
