#include "cli/output.h"

#include <fcntl.h>
#include <poll.h>

#include <cerrno>
#include <iostream>
#include <ranges>
#include <utility>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/units.h"
#include "cli/display.h"
#include "cli/interrupt.h"

namespace weir::cli {

void Output::Write(std::string_view bytes) {
  buffer_ += bytes;
  if (buffer_.size() >= 64_KiB) Flush();
}

void Output::Flush() {
  // Taken out first, so that what a failure left half written is never written again.
  std::string bytes = std::exchange(buffer_, {});
  if (!bytes.empty()) Send(bytes);
  bytes.clear();
  buffer_ = std::move(bytes);
}

void Output::Send(std::string_view bytes) {
  while (!bytes.empty()) {
    Await(STDOUT_FILENO, POLLOUT);
    const ssize_t count = write(STDOUT_FILENO, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno == EPIPE) {
      throw OutputClosed();
    } else if (errno != EINTR && errno != EAGAIN) {
      throw Error(ErrorKind::kUnavailable, "cannot write the output: {}", DescribeErrno(errno));
    }
  }
}

void CloseStandardOutput() {
  // Replaced and not just closed, so that no file opened later takes its number.
  const Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
  dup2(nowhere.get(), STDOUT_FILENO);
}

void Tell(std::string_view message) {
  while (message.ends_with('\n')) message.remove_suffix(1);
  std::string text = "weir: ";
  for (const auto line : std::views::split(message, '\n')) {
    text += ForDisplay({line.begin(), line.end()}).text + '\n';
  }
  std::cerr << text;
}

}  // namespace weir::cli
