#include "cli/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <utility>

#include "base/text.h"

namespace weir::cli {
namespace {

constexpr std::chrono::milliseconds kRedrawInterval{100};
constexpr size_t kBarWidth = 30;
constexpr std::string_view kEraseLine = "\r\x1b[K";

}  // namespace

ProgressBar::ProgressBar(const Input& input)
    : input_(input), on_terminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressBar::Update(std::string_view stage) {
  const auto now = std::chrono::steady_clock::now();
  if (std::exchange(stage_, stage) != stage) start_ = draw_at_ = now;
  if (!on_terminal_ || now < draw_at_) return;
  draw_at_ = now + kRedrawInterval;

  const uint64_t done = input_.consumed_bytes();
  std::string line = FormatBytes(done);
  if (const uint64_t total = std::max(done, input_.size_bytes().value_or(0));
      input_.size_bytes() && total > 0) {
    line = fmt::format("[{:<{}}] {:3}%  {} of {}", std::string(done * kBarWidth / total, '#'),
                       kBarWidth, done * 100 / total, line, FormatBytes(total));
  }
  if (now - start_ > kRedrawInterval) {
    const double per_second = done / std::chrono::duration<double>(now - start_).count();
    line += fmt::format("  {}/s", FormatBytes(static_cast<uint64_t>(per_second)));
  }
  std::cerr << fmt::format("{}{:<9}{}", kEraseLine, stage, line);
  drawn_ = true;
}

void ProgressBar::Erase() {
  if (std::exchange(drawn_, false)) std::cerr << kEraseLine;
}

}  // namespace weir::cli
