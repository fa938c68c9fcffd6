// Shows how far an Input has been read, on one line of standard error if that is a terminal.
#pragma once

#include <chrono>
#include <string_view>

#include "cli/input.h"

namespace weir::cli {

class ProgressBar {
 public:
  explicit ProgressBar(const Input& input);
  ~ProgressBar() { Erase(); }

  // Cheap enough to call for every piece. `stage` is a literal that says what is being done.
  void Update(std::string_view stage);

  // Makes room for other messages.
  void Erase();

 private:
  const Input& input_;
  const bool on_terminal_;
  std::string_view stage_;
  std::chrono::steady_clock::time_point start_;  // Of the stage.
  std::chrono::steady_clock::time_point draw_at_;
  bool drawn_ = false;
};

}  // namespace weir::cli
