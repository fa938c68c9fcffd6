// Reads lines from the terminal with libedit, and keeps their history between runs.
#pragma once

#include <memory>
#include <optional>
#include <string>

namespace weir::cli {

class LineEditor {
 public:
  LineEditor();
  ~LineEditor();

  // With its line end. Nothing after Ctrl-D. Throws Interrupted.
  std::optional<std::string> Read(const std::string& prompt);

  void Remember(const std::string& entry);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace weir::cli
