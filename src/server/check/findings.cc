#include "server/check/findings.h"

#include "base/text.h"

namespace weir::server {
namespace {

constexpr size_t kMaxFindings = 1000;

}  // namespace

bool Findings::Try(std::string_view subject, const std::function<void()>& step) {
  KeepAlive();
  try {
    step();
    return true;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kUnavailable) throw;
    const auto [line, is_new] =
        told_.insert(EscapeControls(fmt::format("{}: {}", subject, error.what())));
    if (is_new) emit_(Message::kFinding, *line);
  }
  if (told_.size() < kMaxFindings) return false;
  throw Error(ErrorKind::kUnavailable, "the check stops after {} findings", kMaxFindings);
}

void Findings::Summarize() const {
  emit_(Message::kSummary,
        fmt::format("{} log records, {} files ({}), {} tables, {} rows and {} indexed keys",
                    covered_.log_records, covered_.files, FormatBytes(covered_.file_bytes),
                    covered_.tables, covered_.rows, covered_.keys));
}

}  // namespace weir::server
