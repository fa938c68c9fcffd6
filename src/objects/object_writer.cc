#include "objects/object_writer.h"

#include "base/error.h"
#include "base/logging.h"

namespace weir::objects {
namespace {

class ObjectWriter final : public WritableFile {
 public:
  ObjectWriter(ObjectStore& store, BlockCache& cache, std::string path)
      : store_(store), cache_(cache), path_(std::move(path)) {}

  ~ObjectWriter() override {
    try {
      if (upload_ && !finished_) store_.Abort(*upload_);
    } catch (const Error& error) {
      LogWarning("{}", error.what());
    }
  }

  void WriteAt(uint64_t position, std::span<const std::string_view> parts) override {
    if (finished_ || position != (upload_ ? upload_->size : 0) + part_.size()) RefuseChange();
    for (std::string_view bytes : parts) {
      while (!bytes.empty()) {
        if (part_.size() == kPartBytes) SendPart();
        const std::string_view some = bytes.substr(0, kPartBytes - part_.size());
        // A string's own doubling could take twice a part.
        if (part_.size() + some.size() > kPartBytes / 4) part_.reserve(kPartBytes);
        part_.append(some);
        bytes.remove_prefix(some.size());
      }
    }
  }

  void Allocate(uint64_t /*size*/) override { RefuseChange(); }
  void Truncate(uint64_t /*size*/) override { RefuseChange(); }

  void Sync() override {
    if (finished_) return;
    cache_.Forget(path_);
    if (upload_) {
      if (!part_.empty()) SendPart();
      store_.Complete(*upload_);
    } else {
      store_.Put(path_, part_);
      cache_.Put(path_, part_.size(), 0, part_);
    }
    finished_ = true;
    std::string().swap(part_);
  }

 private:
  void SendPart() {
    if (!upload_) upload_ = store_.StartUpload(path_);
    store_.AddPart(*upload_, part_);
    part_.clear();
  }

  [[noreturn]] void RefuseChange() const {
    throw Error(ErrorKind::kDenied, "{} is an object, which cannot be changed in place", path_);
  }

  ObjectStore& store_;
  BlockCache& cache_;
  const std::string path_;
  std::string part_;
  std::optional<ObjectStore::Upload> upload_;
  bool finished_ = false;
};

}  // namespace

std::unique_ptr<WritableFile> OpenObjectForWrite(ObjectStore& store, BlockCache& cache,
                                                 const std::string& path) {
  return std::make_unique<ObjectWriter>(store, cache, path);
}

}  // namespace weir::objects
