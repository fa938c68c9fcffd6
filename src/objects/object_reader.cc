#include "objects/object_reader.h"

#include <algorithm>
#include <deque>
#include <mutex>

#include "base/error.h"

namespace weir::objects {
namespace {

constexpr uint64_t kMaxBlocksPerRequest = 4_MiB / kBlockBytes;

// Parquet readers parse a page's header a few bytes at a time.
constexpr size_t kRecentBlocks = 3;

class ObjectReader final : public ReadableFile {
 public:
  // The first block comes with the size, and most metadata files end within it.
  ObjectReader(ObjectStore& store, BlockCache& cache, std::string path)
      : store_(store), cache_(cache), path_(std::move(path)) {
    if (const std::optional<uint64_t> known = cache_.SizeOf(path_)) {
      size_ = *known;
      return;
    }
    const ObjectStore::Range first = store_.Get(path_, 0, kBlockBytes);
    size_ = first.object_size;
    cache_.Put(path_, size_, 0, first.bytes.view());
    Remember(0, first.bytes);
  }

  uint64_t Size() const override { return size_; }

  void ReadAt(uint64_t position, std::span<char> out) const override {
    if (position > size_ || out.size() > size_ - position) {
      throw Error(ErrorKind::kCorrupt, "{} ends early, at byte {}", path_, size_);
    }
    while (!out.empty()) {
      const uint64_t last = (position + out.size() - 1) / kBlockBytes;
      const Buffer blocks = Load(position / kBlockBytes, last);
      const size_t copied = blocks.view().copy(out.data(), out.size(), position % kBlockBytes);
      position += copied;
      out = out.subspan(copied);
    }
  }

 private:
  // The block `first`, and maybe some after it.
  Buffer Load(uint64_t first, uint64_t last_wanted) const {
    if (std::optional<Buffer> block = Recall(first)) return *block;
    if (std::optional<Buffer> block = cache_.Get(path_, first)) {
      Remember(first, *block);
      return *block;
    }
    const uint64_t count = BlocksToFetch(first, last_wanted);
    const ObjectStore::Range range = store_.Get(path_, first * kBlockBytes, count * kBlockBytes);
    if (range.object_size != size_) {
      cache_.Forget(path_);
      throw Error(ErrorKind::kCorrupt, "{} has been overwritten", path_);
    }
    cache_.Put(path_, size_, first, range.bytes.view());
    const uint64_t ending = std::min(last_wanted - first, count - 1);
    Remember(first + ending,
             Buffer(std::string(range.bytes.view().substr(ending * kBlockBytes, kBlockBytes))));
    return range.bytes;
  }

  uint64_t BlocksToFetch(uint64_t first, uint64_t last_wanted) const {
    uint64_t behind = 0;
    while (behind < std::min(first, kMaxBlocksPerRequest) &&
           cache_.Has(path_, first - behind - 1)) {
      ++behind;
    }
    const uint64_t left = ((size_ - 1) / kBlockBytes) - first + 1;
    const uint64_t most = std::min({last_wanted - first + 1 + behind, left, kMaxBlocksPerRequest});
    uint64_t count = 1;
    while (count < most && !cache_.Has(path_, first + count)) ++count;
    return count;
  }

  std::optional<Buffer> Recall(uint64_t index) const {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(recent_, index, &std::pair<uint64_t, Buffer>::first);
    return found == recent_.end() ? std::nullopt : std::optional(found->second);
  }

  void Remember(uint64_t index, Buffer block) const {
    const std::scoped_lock lock(mutex_);
    if (recent_.size() == kRecentBlocks) recent_.pop_front();
    recent_.emplace_back(index, std::move(block));
  }

  ObjectStore& store_;
  BlockCache& cache_;
  const std::string path_;
  uint64_t size_ = 0;

  mutable std::mutex mutex_;
  mutable std::deque<std::pair<uint64_t, Buffer>> recent_;
};

}  // namespace

std::unique_ptr<ReadableFile> OpenObjectForRead(ObjectStore& store, BlockCache& cache,
                                                const std::string& path) {
  return std::make_unique<ObjectReader>(store, cache, path);
}

}  // namespace weir::objects
