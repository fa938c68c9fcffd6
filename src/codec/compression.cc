#include "codec/compression.h"

#define ZLIB_CONST
#include <lz4frame.h>
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <limits>
#include <memory>

#include "base/bytes.h"
#include "base/text.h"
#include "base/units.h"

namespace weir::codec {
namespace {

[[noreturn]] void ThrowDamaged(std::string_view codec, std::string_view detail) {
  throw BatchError(BatchFault::kCorrupt,
                   fmt::format("a batch's {} data is damaged: {}", codec, detail));
}

// Decompressed bytes, and room after them, together never more than the limit.
class Output {
 public:
  Output(size_t input_bytes, size_t max_bytes)
      : first_guess_bytes_(std::max(4 * input_bytes, 4_KiB)), max_bytes_(max_bytes) {}

  char* room() { return bytes_.data() + size_; }
  size_t room_bytes() const { return bytes_.size() - size_; }
  void Advance(size_t bytes) { size_ += bytes; }

  void Require(uint64_t bytes) {
    if (bytes > max_bytes_ - size_) {
      throw BatchError(BatchFault::kTooLarge,
                       fmt::format("a batch decompresses to more than the limit of {}",
                                   FormatBytes(max_bytes_)));
    }
    if (bytes > room_bytes()) bytes_.resize(size_ + bytes);
  }

  // For a decompressor that cannot go on in the room that there is.
  void Grow() {
    const size_t wanted = std::min(std::max(2 * bytes_.size(), first_guess_bytes_), max_bytes_);
    Require(std::max(wanted, bytes_.size() + 1) - size_);
  }

  std::string Finish() && {
    bytes_.resize(size_);
    return std::move(bytes_);
  }

 private:
  size_t first_guess_bytes_;
  size_t max_bytes_;
  std::string bytes_;
  size_t size_ = 0;
};

void Gunzip(std::string_view input, Output& out) {
  constexpr int kGzipWrapper = 16;
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + kGzipWrapper) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(input.size());
  while (true) {
    const auto room = static_cast<uInt>(std::min(out.room_bytes(), 1_GiB));
    stream.next_out = reinterpret_cast<Bytef*>(out.room());
    stream.avail_out = room;
    const int status = inflate(&stream, Z_NO_FLUSH);
    out.Advance(room - stream.avail_out);
    if (status == Z_STREAM_END) {
      if (stream.avail_in == 0) return;
      inflateReset(&stream);  // Another member follows.
    } else if (status == Z_BUF_ERROR && stream.avail_in > 0) {
      out.Grow();
    } else if (status != Z_OK) {
      ThrowDamaged("gzip", stream.msg != nullptr ? stream.msg : "it ends early");
    }
  }
}

void UnsnappyBlock(std::string_view block, Output& out) {
  size_t size = 0;
  if (!snappy::GetUncompressedLength(block.data(), block.size(), &size)) {
    ThrowDamaged("snappy", "a block has no length");
  }
  // The densest element is a copy of 64 bytes, written in 3.
  if (size / 22 > block.size()) ThrowDamaged("snappy", "a block overstates its length");
  out.Require(size);
  if (!snappy::RawUncompress(block.data(), block.size(), out.room())) {
    ThrowDamaged("snappy", "a block does not decompress");
  }
  out.Advance(size);
}

// librdkafka sends one bare block. Java's client sends snappy-java's stream: a header, which may
// come again, and blocks that each follow their length.
void Unsnappy(std::string_view input, Output& out) {
  constexpr std::string_view kMagic("\x82SNAPPY\0", 8);
  constexpr size_t kStreamHeaderBytes = 16;
  if (!input.starts_with(kMagic)) return UnsnappyBlock(input, out);
  while (!input.empty()) {
    if (input.starts_with(kMagic) && input.size() >= kStreamHeaderBytes) {
      input.remove_prefix(kStreamHeaderBytes);
      continue;
    }
    if (input.size() < 4 || LoadBigEndian<uint32_t>(input.data()) > input.size() - 4) {
      ThrowDamaged("snappy", "it ends early");
    }
    const std::string_view block = input.substr(4, LoadBigEndian<uint32_t>(input.data()));
    UnsnappyBlock(block, out);
    input.remove_prefix(4 + block.size());
  }
}

void Unlz4(std::string_view input, Output& out) {
  LZ4F_dctx* context = nullptr;
  if (LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION))) throw std::bad_alloc();
  const std::unique_ptr<LZ4F_dctx, size_t (*)(LZ4F_dctx*)> owner(context,
                                                                 LZ4F_freeDecompressionContext);
  out.Grow();
  while (true) {
    size_t read = input.size();
    size_t written = out.room_bytes();
    const size_t awaited =
        LZ4F_decompress(context, out.room(), &written, input.data(), &read, nullptr);
    if (LZ4F_isError(awaited)) ThrowDamaged("lz4", LZ4F_getErrorName(awaited));
    input.remove_prefix(read);
    out.Advance(written);
    if (awaited == 0 && input.empty()) return;
    if (read > 0 || written > 0) continue;
    if (input.empty()) ThrowDamaged("lz4", "it ends early");
    out.Grow();
  }
}

// In one call, again with more room if need be: zstd's streaming interface would take as large a
// window as the frame asks for, whatever our limit.
void Unzstd(std::string_view input, Output& out) {
  const uint64_t stated = ZSTD_getFrameContentSize(input.data(), input.size());
  if (stated == ZSTD_CONTENTSIZE_ERROR) ThrowDamaged("zstd", "it has no frame header");
  if (stated == ZSTD_CONTENTSIZE_UNKNOWN) {
    out.Grow();
  } else {
    out.Require(stated);
  }
  while (true) {
    const size_t size = ZSTD_decompress(out.room(), out.room_bytes(), input.data(), input.size());
    if (!ZSTD_isError(size)) return out.Advance(size);
    if (ZSTD_getErrorCode(size) != ZSTD_error_dstSize_tooSmall) {
      ThrowDamaged("zstd", ZSTD_getErrorName(size));
    }
    out.Grow();
  }
}

}  // namespace

std::string Decompress(Compression compression, std::string_view input, size_t max_bytes) {
  Output out(input.size(), max_bytes);
  switch (compression) {
    case Compression::kNone:
      out.Require(input.size());
      out.Advance(input.copy(out.room(), input.size()));
      break;
    case Compression::kGzip:
      Gunzip(input, out);
      break;
    case Compression::kSnappy:
      Unsnappy(input, out);
      break;
    case Compression::kLz4:
      Unlz4(input, out);
      break;
    case Compression::kZstd:
      Unzstd(input, out);
      break;
  }
  return std::move(out).Finish();
}

}  // namespace weir::codec
