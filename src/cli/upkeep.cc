// The commands that look after a data directory: check, backup and restore.
#include <poll.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/usage_error.h"
#include "server/admin.h"
#include "server/backup/receiver.h"
#include "server/backup/restore.h"
#include "server/data_directory.h"

namespace weir::cli {
namespace {

using namespace std::chrono_literals;
using server::Job;
using server::Message;

constexpr auto kBetweenTries = 20ms;

server::JobOptions JobOptionsOf(const Settings& settings) {
  return {settings.directory(), settings.storage(), settings.memory_bytes()};
}

void RunJob(Job job, const server::JobOptions& options, const server::Emit& receive) {
  const auto emit = [&](Message kind, std::string_view bytes) {
    ThrowIfInterrupted();
    receive(kind, bytes);
  };
  for (auto waited = 0ms; !TryJob(job, options, emit, [](int fd) { Await(fd, POLLIN); });
       waited += kBetweenTries) {
    if (waited == 2s) {
      Tell(fmt::format("waiting for {}, which holds {}",
                       server::DataDirectory::DescribeHolder(options.directory),
                       options.directory));
    }
    Pause(kBetweenTries);
  }
}

void PrintLine(std::string_view line) {
  Output output;
  output.Write(fmt::format("{}\n", line));
  output.Flush();
}

std::string BackupPlace(const std::string& text) {
  try {
    return server::ParsePlace(text);
  } catch (const Error& error) {
    throw UsageError("BACKUP: {}", error.what());
  }
}

std::string Describe(const server::BackupIndex& index) {
  return fmt::format("version {} ({} files, {})", index.origin.version, index.files.size(),
                     FormatBytes(index.size_bytes()));
}

}  // namespace

void RunCheck(const Settings& settings) {
  const server::JobOptions options = JobOptionsOf(settings);
  int findings = 0;
  RunJob(Job::kCheck, options, [&](Message kind, std::string_view text) {
    if (kind == Message::kFinding) {
      ++findings;
      PrintLine(text);
    } else if (kind == Message::kSummary && findings == 0) {
      PrintLine(fmt::format("No damage in {}.", text));
    }
  });
  if (findings == 0) return;
  throw Error(ErrorKind::kCorrupt, "{} is damaged: {} finding{}", options.directory, findings,
              findings == 1 ? "" : "s");
}

void RunBackup(const Settings& settings, const std::string& backup) {
  const server::JobOptions options = JobOptionsOf(settings);
  const std::string place = BackupPlace(backup);
  if ((place + "/").starts_with(server::ParsePlace(options.directory) + "/")) {
    throw UsageError("BACKUP: {} is inside the data directory", place);
  }
  server::BackupReceiver receiver(place);
  RunJob(Job::kBackup, options, std::bind_front(&server::BackupReceiver::Receive, &receiver));
  PrintLine(fmt::format("Backed up {} to {}.", Describe(receiver.Finish()), place));
}

void RunRestore(const Settings& settings, const std::string& backup) {
  const server::JobOptions options = JobOptionsOf(settings);
  const server::BackupIndex index = Restore(BackupPlace(backup), options, ThrowIfInterrupted);
  PrintLine(fmt::format("Restored {} to {}.", Describe(index), options.directory));
}

}  // namespace weir::cli
