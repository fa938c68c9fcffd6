#include "sql/line_splitter.h"

#include "base/text.h"
#include "sql/errors.h"

namespace weir::sql {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

}  // namespace

void LineSplitter::Feed(std::string_view bytes) {
  for (size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos;) {
    if (unfinished_.empty()) {
      Emit(bytes.substr(0, end));
    } else {
      Hold(bytes.substr(0, end));
      Finish();
    }
    bytes.remove_prefix(end + 1);
  }
  Hold(bytes);
}

void LineSplitter::Finish() {
  Emit(unfinished_);
  unfinished_.clear();
}

void LineSplitter::Hold(std::string_view part) {
  constexpr size_t kMaxTrimmedBytes = kByteOrderMark.size() + 1;
  if (unfinished_.size() + part.size() > kMaxLineBytes + kMaxTrimmedBytes) RefuseLongLine();
  unfinished_ += part;
}

void LineSplitter::Emit(std::string_view line) {
  if (number_ == 1 && line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (line.size() > kMaxLineBytes) RefuseLongLine();
  if (line.find_first_not_of(" \t\r") != std::string_view::npos) sink_(line, number_);
  ++number_;
}

void LineSplitter::RefuseLongLine() const {
  throw Failure(kProgramLimitExceeded, "line {} is longer than {}, so nothing was loaded", number_,
                FormatBytes(kMaxLineBytes));
}

}  // namespace weir::sql
