// Gathers what a check finds.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>

#include "base/error.h"
#include "server/admin.h"

namespace weir::server {

class Findings {
 public:
  struct Covered {
    int64_t tables = 0;
    int64_t rows = 0;
    int64_t keys = 0;
    int64_t files = 0;
    int64_t file_bytes = 0;
    int64_t log_records = 0;
  };

  explicit Findings(const Emit& emit) : emit_(emit) {}

  // Runs one step, and makes a finding about `subject` of the Error that it throws. But storage
  // that cannot be reached says nothing of damage, and ends the check. Returns whether it passed.
  bool Try(std::string_view subject, const std::function<void()>& step);

  // For a step that takes long.
  void KeepAlive() const { emit_(Message::kWorking, {}); }

  bool empty() const { return told_.empty(); }
  Covered& covered() { return covered_; }

  void Summarize() const;

 private:
  const Emit& emit_;
  std::set<std::string> told_;
  Covered covered_;
};

template <typename... Args>
[[noreturn]] void Damaged(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(ErrorKind::kCorrupt, format, std::forward<Args>(args)...);
}

}  // namespace weir::server
