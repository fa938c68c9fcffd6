#include "cli/decompressor.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/bytes.h"
#include "base/error.h"

namespace weir::cli {
namespace {

class Gzip final : public Decompressor {
 public:
  Gzip() {
    constexpr int kGzipWrapper = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kGzipWrapper) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() override { inflateEnd(&stream_); }

  size_t Step(std::string_view& in, std::span<char> out) override {
    if (complete_) {
      // Zeros after a member are padding to a block size.
      while (in.starts_with('\0')) in.remove_prefix(1);
      if (in.empty()) return 0;
      inflateReset(&stream_);
    }
    stream_.next_in = reinterpret_cast<const Bytef*>(in.data());
    stream_.avail_in = in.size();
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = out.size();
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      throw Error(ErrorKind::kInvalid, "gzip: {}",
                  stream_.msg != nullptr ? stream_.msg : zError(status));
    }
    complete_ = status == Z_STREAM_END;
    in.remove_prefix(in.size() - stream_.avail_in);
    return out.size() - stream_.avail_out;
  }

  bool complete() const override { return complete_; }

 private:
  z_stream stream_{};
  bool complete_ = false;
};

class Zstd final : public Decompressor {
 public:
  size_t Step(std::string_view& in, std::span<char> out) override {
    if (complete_ && in.empty()) return 0;
    ZSTD_inBuffer source{in.data(), in.size(), 0};
    ZSTD_outBuffer sink{out.data(), out.size(), 0};
    const size_t status = ZSTD_decompressStream(context_.get(), &sink, &source);
    if (ZSTD_isError(status) != 0) {
      throw Error(ErrorKind::kInvalid, "zstd: {}", ZSTD_getErrorName(status));
    }
    complete_ = status == 0;
    in.remove_prefix(source.pos);
    return sink.pos;
  }

  bool complete() const override { return complete_; }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  bool complete_ = false;
};

}  // namespace

std::unique_ptr<Decompressor> Decompressor::For(std::string_view head) {
  if (head.starts_with("\x1f\x8b")) return std::make_unique<Gzip>();
  if (head.size() < kMagicBytes) return nullptr;
  const auto magic = SwapBytes(LoadBigEndian<uint32_t>(head.data()));
  const bool skippable = (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
  if (magic == ZSTD_MAGICNUMBER || skippable) return std::make_unique<Zstd>();
  return nullptr;
}

}  // namespace weir::cli
