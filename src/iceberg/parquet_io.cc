#include "iceberg/parquet_io.h"

#include <arrow/buffer.h>

#include <algorithm>
#include <array>

#include "base/logging.h"
#include "base/units.h"
#include "base/unwrap.h"
#include "iceberg/checksums.h"

namespace weir::iceberg {
namespace {

constexpr size_t kWriteBufferBytes = 256_KiB;

}  // namespace

OutputFile::OutputFile(FileSystem& files, std::string path)
    : files_(files), path_(std::move(path)), file_(files.OpenForWrite(path_)) {}

OutputFile::~OutputFile() {
  if (finished_) return;
  try {
    files_.Remove(path_);
  } catch (const Error& error) {
    LogWarning("{}", error.what());
  }
}

void OutputFile::Guard(const std::function<void()>& work) {
  try {
    if (!failure_) work();
  } catch (const Error& error) {
    if (!failure_) failure_ = error;
  } catch (const std::exception& error) {
    if (!failure_)
      failure_ = Error(ErrorKind::kInvalid, "cannot write {}: {}", path_, error.what());
  }
  if (failure_) throw Error(*failure_);
}

std::string OutputFile::Intercept(const std::function<void()>& work) {
  const size_t earlier = buffer_.size();
  intercepting_ = true;
  Guard(work);
  intercepting_ = false;
  std::string written = buffer_.substr(earlier);
  buffer_.resize(earlier);
  return written;
}

uint32_t OutputFile::Crc() const { return ExtendCrc(written_crc_, buffer_); }

void OutputFile::Finish() {
  Guard([&] {
    Drain({});
    file_->Sync();
  });
  finished_ = true;
}

arrow::Status OutputFile::Write(const void* data, int64_t size) {
  if (failure_) return arrow::Status::IOError(failure_->what());
  const std::string_view bytes(static_cast<const char*>(data), size);
  if (intercepting_ || buffer_.size() + bytes.size() <= kWriteBufferBytes) {
    buffer_.append(bytes);
    return arrow::Status::OK();
  }
  try {
    Drain(bytes);
    return arrow::Status::OK();
  } catch (const Error& error) {
    failure_ = error;
    return arrow::Status::IOError(error.what());
  }
}

void OutputFile::Drain(std::string_view more) {
  const std::array<std::string_view, 2> parts = {buffer_, more};
  file_->WriteAt(written_bytes_, parts);
  written_crc_ = ExtendCrc(Crc(), more);
  written_bytes_ += std::ssize(buffer_) + std::ssize(more);
  buffer_.clear();
}

InputFile::InputFile(std::shared_ptr<const ReadableFile> file, std::string path)
    : file_(std::move(file)),
      path_(std::move(path)),
      size_bytes_(static_cast<int64_t>(file_->Size())) {}

void InputFile::Guard(const std::function<void()>& work) {
  try {
    if (!failure_) work();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    const auto* ours = dynamic_cast<const Error*>(&error);
    if (ours != nullptr && ours->kind() == ErrorKind::kOverLimit) throw;
    if (!failure_) failure_ = Error(ErrorKind::kCorrupt, "{} is damaged: {}", path_, error.what());
  }
  if (failure_) throw Error(*failure_);
}

void InputFile::Prefetch(int64_t position, int64_t size) {
  prefetched_.reset();
  prefetched_at_ = position;
  prefetched_ = Unwrap(ReadAt(position, size));
}

arrow::Result<int64_t> InputFile::ReadAt(int64_t position, int64_t size, void* out) {
  size = Available(position, size);
  if (size > 0 && prefetched_ && position >= prefetched_at_ &&
      position + size <= prefetched_at_ + prefetched_->size()) {
    std::copy_n(prefetched_->data() + (position - prefetched_at_), size,
                static_cast<uint8_t*>(out));
    return size;
  }
  try {
    if (size > 0) file_->ReadAt(position, {static_cast<char*>(out), static_cast<size_t>(size)});
    return size;
  } catch (const Error& error) {
    failure_ = error;
    return arrow::Status::IOError(error.what());
  }
}

arrow::Result<std::shared_ptr<arrow::Buffer>> InputFile::ReadAt(int64_t position, int64_t size) {
  ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer,
                        arrow::AllocateBuffer(Available(position, size)));
  ARROW_RETURN_NOT_OK(ReadAt(position, buffer->size(), buffer->mutable_data()));
  return buffer;
}

arrow::Result<int64_t> InputFile::Read(int64_t size, void* out) {
  return ReadAt(std::exchange(position_, position_ + Available(position_, size)), size, out);
}

arrow::Result<std::shared_ptr<arrow::Buffer>> InputFile::Read(int64_t size) {
  return ReadAt(std::exchange(position_, position_ + Available(position_, size)), size);
}

arrow::Status InputFile::Seek(int64_t position) {
  position_ = position;
  return arrow::Status::OK();
}

// A damaged footer may ask for any range.
int64_t InputFile::Available(int64_t position, int64_t size) const {
  if (position < 0 || position > size_bytes_) return 0;
  return std::clamp<int64_t>(size, 0, size_bytes_ - position);
}

}  // namespace weir::iceberg
