#include "server/admin.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>

#include "base/bytes.h"
#include "base/error.h"
#include "net/socket.h"
#include "server/backup/backup.h"
#include "server/check/check.h"
#include "server/open_store.h"

namespace weir::server {
namespace {

// A socket's path holds 107 bytes, so it reaches the directory through a descriptor.
std::optional<Descriptor> ConnectToAdminDoor(const std::string& directory) {
  const Descriptor parent(open(directory.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  sockaddr_un place{.sun_family = AF_UNIX};
  fmt::format_to(place.sun_path, "/proc/self/fd/{}/{}", parent.get(), kAdminSocketName);
  Descriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&place), sizeof place) == 0) {
    return connection;
  }
  if (errno == ENOENT || errno == ECONNREFUSED || errno == EINTR) return std::nullopt;
  throw Error(ErrorKind::kUnavailable, "cannot reach the server of {}: {}", directory,
              DescribeErrno(errno));
}

void AskServer(net::Socket& socket, Job job, const Emit& emit, const AwaitReadable& await) {
  const auto read = [&](size_t size) {
    std::string bytes;
    while (bytes.size() < size) {
      if (socket.buffered().empty()) await(socket.fd());
      bytes += socket.ReadSome(size - bytes.size());
    }
    return bytes;
  };
  // If this fails, the server has left its reason or gone, and reading tells which.
  send(socket.fd(), &job, 1, MSG_NOSIGNAL);
  while (true) {
    const std::string head = read(5);
    const auto kind = static_cast<Message>(head[0]);
    const std::string bytes = read(LoadBigEndian<uint32_t>(&head[1]));
    if (kind == Message::kDone) return;
    if (kind == Message::kFailed) throw Error(ErrorKind::kUnavailable, "{}", bytes);
    emit(kind, bytes);
  }
}

void RunAlone(Job job, const DataDirectory& directory, const JobOptions& options,
              const Emit& emit) {
  const MemoryPlan plan = MemoryPlan::ForThisMachine(options.memory_bytes);
  if (job == Job::kCheck) return CheckStopped(directory, options.storage, plan, emit);
  Storage storage(directory, options.storage);
  OpenStore tables(storage, plan, OpenStore::Mode::kQuiet);
  SendBackup(storage, tables.store(), emit);
}

}  // namespace

bool TryJob(Job job, const JobOptions& options, const Emit& emit, const AwaitReadable& await) {
  if (!DataDirectory::IsInitialized(options.directory)) {
    throw Error(ErrorKind::kNotFound, "there is no Weir data directory at {}", options.directory);
  }
  if (const std::optional<DataDirectory> directory = DataDirectory::TryOpen(options.directory)) {
    RunAlone(job, *directory, options, emit);
    return true;
  }
  std::optional<Descriptor> connection = ConnectToAdminDoor(options.directory);
  if (!connection) return false;
  try {
    net::Socket socket(std::move(*connection));
    AskServer(socket, job, emit, await);
  } catch (const net::Disconnected&) {
    throw Error(ErrorKind::kUnavailable, "the server of {} stopped first", options.directory);
  }
  return true;
}

}  // namespace weir::server
