#include "views/spark/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "base/descriptor.h"
#include "base/error.h"

namespace weir::views::spark {
namespace {

// For Spark to give its executors back.
constexpr std::chrono::seconds kGrace{3};
constexpr std::chrono::milliseconds kExitPollInterval{10};

// Weir's variables may hold passwords, and PostgreSQL's open the catalog to whoever has them.
std::vector<char*> Environment() {
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text(*variable);
    if (!text.starts_with("WEIR_") && !text.starts_with("PG")) variables.push_back(*variable);
  }
  variables.push_back(nullptr);
  return variables;
}

}  // namespace

Process::Process(std::vector<std::string> arguments, const std::string& log) {
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  const std::vector<char*> environment = Environment();

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

  // The server blocks some signals and ignores others, which a child would inherit.
  sigset_t none;
  sigset_t all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const int failure =
      posix_spawnp(&id_, pointers[0], &actions, &attributes, pointers.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) {
    throw Error(ErrorKind::kUnavailable, "cannot start {}: {}", arguments[0],
                DescribeErrno(failure));
  }
}

// It is reaped last, so until then no other group can have its id.
Process::~Process() {
  kill(-id_, SIGTERM);
  const auto deadline = std::chrono::steady_clock::now() + kGrace;
  while (!Ending() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(kExitPollInterval);
  }
  kill(-id_, SIGKILL);
  while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) continue;
}

std::optional<std::string> Process::Ending() const {
  siginfo_t child{};
  if (waitid(P_PID, id_, &child, WEXITED | WNOHANG | WNOWAIT) < 0) {
    return "was lost: " + DescribeErrno(errno);
  }
  if (child.si_pid == 0) return std::nullopt;
  if (child.si_code != CLD_EXITED) return fmt::format("was ended by signal {}", child.si_status);
  return child.si_status == 0 ? "" : fmt::format("exited with status {}", child.si_status);
}

}  // namespace weir::views::spark
