// Turns SIGINT and SIGTERM into an exception on the main thread, at the next point where it waits.
//
// So every command unwinds in order, and flushes the server that it may hold. A signal that follows
// an unanswered one by over a second ends the process at once, which loses nothing acknowledged.
#pragma once

#include <chrono>
#include <exception>
#include <optional>

namespace weir::cli {

class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "interrupted"; }
};

// Call it once, before the rest.
void HandleSignals();

bool IsInterrupted();
void ThrowIfInterrupted();

// Forgets a Ctrl-C that has been dealt with. False, forgetting nothing, after a SIGTERM.
bool DismissInterrupt();

// Waits until `fd` is ready for poll()'s `events`. False if the time ran out. Throws Interrupted.
bool Await(int fd, short events, std::optional<std::chrono::milliseconds> timeout = std::nullopt);

// Throws Interrupted.
void Pause(std::chrono::milliseconds duration);

void AwaitInterrupt();

}  // namespace weir::cli
