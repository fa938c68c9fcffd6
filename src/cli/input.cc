#include "cli/input.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/interrupt.h"

namespace weir::cli {
namespace {

constexpr size_t kPieceBytes = 256_KiB;
constexpr size_t kMaxLineBytes = 64_MiB;

[[noreturn]] void FailToRead(const std::string& name, int number) {
  throw InputError(ErrorKind::kInvalid, "cannot read {}: {}", name, DescribeErrno(number));
}

[[noreturn]] void FailToSpool(const std::string& name, const std::string& directory) {
  throw InputError(ErrorKind::kUnavailable,
                   "cannot keep a copy of {} in {}: {}; set TMPDIR to a directory with room", name,
                   directory, DescribeErrno(errno));
}

}  // namespace

bool Input::IsRegularFile(const std::string& path) {
  std::error_code ignored;
  return path != kStandardInput && std::filesystem::is_regular_file(path, ignored);
}

void Input::RequireReadable(const std::string& path) {
  if (path == kStandardInput) return;
  if (access(path.c_str(), R_OK) != 0) FailToRead(path, errno);
  if (std::filesystem::is_directory(path)) FailToRead(path, EISDIR);
}

Input::Input(const std::string& path)
    : name_(path == kStandardInput ? "standard input" : path),
      file_(path == kStandardInput ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat status{};
  if (!file_.valid() || fstat(file_.get(), &status) != 0) FailToRead(name_, errno);
  if (S_ISDIR(status.st_mode)) FailToRead(name_, EISDIR);
  if (!S_ISREG(status.st_mode)) return;
  start_ = lseek(file_.get(), 0, SEEK_CUR);
  size_bytes_ = std::max<int64_t>(status.st_size - start_, 0);
}

void Input::Rewind() {
  WEIR_ASSERT(can_rewind());
  if (lseek(file_.get(), start_, SEEK_SET) < 0) FailToRead(name_, errno);
  consumed_bytes_ = 0;
  ended_ = false;
  decompressor_.reset();
  unread_ = {};
  peeked_.clear();
}

void Input::Spool(const std::function<void()>& tick) {
  const char* chosen = std::getenv("TMPDIR");
  const std::string directory = chosen != nullptr && *chosen != 0 ? chosen : "/tmp";
  std::string path = directory + "/weir-load-XXXXXX";
  Descriptor copy(mkostemp(path.data(), O_CLOEXEC));
  if (!copy.valid() || unlink(path.c_str()) != 0) FailToSpool(name_, directory);
  uint64_t size = 0;
  for (std::string_view piece = Read(); !piece.empty(); piece = Read()) {
    size += piece.size();
    while (!piece.empty()) {
      const ssize_t count = write(copy.get(), piece.data(), piece.size());
      if (count < 0 && errno != EINTR) FailToSpool(name_, directory);
      piece.remove_prefix(std::max<ssize_t>(count, 0));
    }
    tick();
  }
  file_ = std::move(copy);
  size_bytes_ = size;
  start_ = 0;
  Rewind();
}

Descriptor Input::OpenPlain() const {
  Descriptor copy(fcntl(file_.get(), F_DUPFD_CLOEXEC, 0));
  if (!copy.valid()) FailToRead(name_, errno);
  return copy;
}

void Input::SetProgress(int64_t done, int64_t total) {
  const double share = static_cast<double>(done) / static_cast<double>(std::max(total, done + 1));
  consumed_bytes_ = static_cast<uint64_t>(share * static_cast<double>(size_bytes_.value_or(0)));
}

std::string_view Input::Read() {
  if (peeked_.empty()) return ReadPiece();
  piece_ = std::exchange(peeked_, {});
  return piece_;
}

std::string_view Input::Peek(size_t size) {
  while (peeked_.size() < size) {
    const std::string_view piece = ReadPiece();
    if (piece.empty()) break;
    peeked_ += piece;
  }
  return peeked_;
}

std::string_view Input::ReadPiece() {
  if (consumed_bytes_ == 0) DetectCompression();
  if (decompressor_) return ReadDecompressed();
  if (unread_.empty()) FillRaw();
  return std::exchange(unread_, {});
}

void Input::DetectCompression() {
  while (unread_.size() < Decompressor::kMagicBytes && FillRaw()) {
  }
  decompressor_ = Decompressor::For(unread_);
}

// Adds to `unread_`. False at the end of the file.
bool Input::FillRaw() {
  if (ended_) return false;
  const std::string kept(unread_);
  raw_.resize(kPieceBytes);
  kept.copy(raw_.data(), kept.size());
  ssize_t count = -1;
  while (count < 0) {
    Await(file_.get(), POLLIN);
    count = read(file_.get(), raw_.data() + kept.size(), raw_.size() - kept.size());
    if (count < 0 && errno != EINTR && errno != EAGAIN) FailToRead(name_, errno);
  }
  unread_ = {raw_.data(), kept.size() + count};
  consumed_bytes_ += count;
  ended_ = count == 0;
  return !ended_;
}

std::string_view Input::ReadDecompressed() {
  piece_.resize(kPieceBytes);
  do {
    ThrowIfInterrupted();
    try {
      if (const size_t size = decompressor_->Step(unread_, piece_)) return {piece_.data(), size};
    } catch (const Error& error) {
      throw InputError(error.kind(), "cannot decompress {}: {}", name_, error.what());
    }
  } while (!unread_.empty() || FillRaw());
  if (decompressor_->complete()) return {};
  throw InputError(ErrorKind::kInvalid, "{} is truncated: it ends inside its compressed data",
                   name_);
}

std::optional<std::string_view> LineReader::Next() {
  while (std::optional<std::string_view> line = NextRaw()) {
    if (std::exchange(first_, false) && line->starts_with(kByteOrderMark)) {
      line->remove_prefix(kByteOrderMark.size());
    }
    if (line->ends_with('\r')) line->remove_suffix(1);
    if (!Trim(*line).empty()) return line;
  }
  return std::nullopt;
}

std::optional<std::string_view> LineReader::NextRaw() {
  joined_.clear();
  size_t end = piece_.find('\n');
  for (; end == std::string_view::npos; end = piece_.find('\n')) {
    joined_ += piece_;
    if (joined_.size() > kMaxLineBytes) {
      throw Error(ErrorKind::kOverLimit, "{} has a line longer than {}", input_.name(),
                  FormatBytes(kMaxLineBytes));
    }
    piece_ = input_.Read();
    if (piece_.empty() && joined_.empty()) return std::nullopt;
    if (piece_.empty()) return joined_;
  }
  const std::string_view line = piece_.substr(0, end);
  piece_.remove_prefix(end + 1);
  if (joined_.empty()) return line;
  return joined_ += line;
}

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpaces);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpaces) + 1 - first);
}

}  // namespace weir::cli
