// Results go to standard output, and everything else to standard error.
#pragma once

#include <exception>
#include <string>
#include <string_view>

namespace weir::cli {

// The reader of a pipe has gone, as `head` does. It needs no message.
class OutputClosed : public std::exception {
 public:
  const char* what() const noexcept override { return "standard output was closed"; }
};

// Standard output, buffered. What is not flushed is dropped. Throws OutputClosed and Interrupted.
class Output {
 public:
  virtual ~Output() = default;

  void Write(std::string_view bytes);
  void Flush();

 private:
  virtual void Send(std::string_view bytes);

  std::string buffer_;
};

// Lets the next command of a pipeline see the end of its input while this process lives on.
void CloseStandardOutput();

// "weir: " and the message, which may have several lines and is made safe for a terminal.
void Tell(std::string_view message);

}  // namespace weir::cli
