// Arrow's streams over Weir's file system.
//
// Arrow reports failures as statuses and libparquet as exceptions of its own. Guard() turns both
// back into the Error that the file system threw, if it threw one.
#pragma once

#include <arrow/io/interfaces.h>
#include <arrow/result.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/error.h"
#include "base/file_system.h"

namespace weir::iceberg {

// A new file, written through a buffer. Not thread-safe.
class OutputFile final : public arrow::io::OutputStream {
 public:
  OutputFile(FileSystem& files, std::string path);

  // Removes the file unless it was finished.
  ~OutputFile() override;

  // Runs `work`, which writes to this stream. Nothing is written after a failure.
  void Guard(const std::function<void()>& work);

  // Runs `work`, and returns what it wrote instead of writing that.
  std::string Intercept(const std::function<void()>& work);

  // The CRC-32C of all that has been written.
  uint32_t Crc() const;

  void Finish();
  int64_t size_bytes() const { return written_bytes_ + std::ssize(buffer_); }

  using OutputStream::Write;
  arrow::Status Write(const void* data, int64_t size) override;
  arrow::Result<int64_t> Tell() const override { return size_bytes(); }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  void Drain(std::string_view more);

  FileSystem& files_;
  std::string path_;
  std::unique_ptr<WritableFile> file_;
  std::string buffer_;
  int64_t written_bytes_ = 0;
  uint32_t written_crc_ = 0;
  std::optional<Error> failure_;
  bool intercepting_ = false;
  bool finished_ = false;
};

// One reader's view of an open file. Not thread-safe, but many may share the file.
class InputFile final : public arrow::io::RandomAccessFile {
 public:
  InputFile(std::shared_ptr<const ReadableFile> file, std::string path);

  // Runs `work`, which reads from this stream. Any other failure than the file system's is damage.
  void Guard(const std::function<void()>& work);

  int64_t size_bytes() const { return size_bytes_; }

  // Reads these bytes at once, and serves later reads within them from memory. Call it in Guard().
  void Prefetch(int64_t position, int64_t size);

  using RandomAccessFile::ReadAt;
  arrow::Result<int64_t> ReadAt(int64_t position, int64_t size, void* out) override;
  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t position, int64_t size) override;
  arrow::Result<int64_t> Read(int64_t size, void* out) override;
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override;
  arrow::Result<int64_t> GetSize() override { return size_bytes_; }
  arrow::Status Seek(int64_t position) override;
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  int64_t Available(int64_t position, int64_t size) const;

  std::shared_ptr<const ReadableFile> file_;
  std::string path_;
  int64_t size_bytes_;
  int64_t position_ = 0;
  int64_t prefetched_at_ = 0;
  std::shared_ptr<arrow::Buffer> prefetched_;
  std::optional<Error> failure_;
};

}  // namespace weir::iceberg
