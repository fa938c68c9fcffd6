#include "views/engine/sorted_run.h"

#include <duckdb/storage/buffer_manager.hpp>

namespace weir::views::engine {

SortedRun::Writer::Writer(ClientContext& context)
    : buffers_(duckdb::BufferManager::GetBufferManager(context)),
      block_bytes_(buffers_.GetBlockSize()) {}

void SortedRun::Writer::Add(const Item& item) {
  const size_t before = block_.size();
  ByteWriter writer(block_);
  writer.Sized(item.key);
  writer.Sized(item.row);
  writer.ZigZag(item.weight);
  if (before == 0 || block_.size() <= block_bytes_) return;
  StoreBlock(std::string_view(block_).substr(0, before));
  block_.erase(0, before);
}

SortedRun SortedRun::Writer::Finish() {
  if (!block_.empty()) StoreBlock(block_);
  return std::move(run_);
}

// Blocks of the usual size share one temporary file, where any other takes a file of its own.
void SortedRun::Writer::StoreBlock(std::string_view bytes) {
  const size_t size = std::max(bytes.size(), block_bytes_);
  const duckdb::BufferHandle block =
      buffers_.Allocate(duckdb::MemoryTag::ORDER_BY, size, /*can_destroy=*/false);
  std::memcpy(block.Ptr(), bytes.data(), bytes.size());
  std::memset(block.Ptr() + bytes.size(), 0, size - bytes.size());
  run_.blocks_.push_back({block.GetBlockHandle(), bytes.size()});
  run_.largest_block_bytes_ = std::max(run_.largest_block_bytes_, size);
}

SortedRun::Cursor::Cursor(ClientContext& context, const SortedRun& run)
    : buffers_(duckdb::BufferManager::GetBufferManager(context)), unread_(run.blocks_) {}

bool SortedRun::Cursor::Advance() {
  if (reader_.done()) {
    pinned_.Destroy();
    if (unread_.empty()) return false;
    Block block = unread_.front();
    unread_ = unread_.subspan(1);
    pinned_ = buffers_.Pin(block.handle);
    reader_ = ByteReader({reinterpret_cast<const char*>(pinned_.Ptr()), block.bytes});
  }
  item_ = {reader_.Sized(), reader_.Sized(), reader_.ZigZag()};
  return true;
}

}  // namespace weir::views::engine
