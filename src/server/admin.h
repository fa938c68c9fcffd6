// The jobs that `weir check` and `weir backup` have done by the server that holds a data directory,
// or do themselves if none does. Either way a job's results come as a stream of messages.
//
// They hand out all the data, so they are not SQL. Only the directory's owner can reach their
// socket.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "server/storage_options.h"

namespace weir::server {

// Their numbers go over the socket, maybe between two releases.
enum class Job : char { kCheck = 'c', kBackup = 'b' };
enum class Message : char {
  kWorking = 'w',  // Empty. It lets the receiver end the job, by throwing.
  kFinding = 'f',  // Damage, on one line.
  kSummary = 's',  // What a check covered.
  kFile = 'n',     // The path in the backup of a file whose bytes follow.
  kBytes = 'd',
  kOrigin = 'o',  // The last of a backup: an encoded BackupOrigin.
  kDone = 'z',    // These two end the stream on the socket, and no receiver sees them.
  kFailed = 'e',
};

using Emit = std::function<void(Message, std::string_view)>;

struct JobOptions {
  std::string directory;

  // For when no server runs.
  StorageOptions storage;
  std::optional<size_t> memory_bytes;
};

// Called before a wait for the socket, with its descriptor. It returns once that is readable.
using AwaitReadable = std::function<void(int)>;

// False, having done nothing, if another process holds the directory and does not listen: it is
// starting, stopping, or running such a job itself.
bool TryJob(Job job, const JobOptions& options, const Emit& emit, const AwaitReadable& await);

}  // namespace weir::server
