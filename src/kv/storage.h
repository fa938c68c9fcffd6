// What the maps have saved, in one RocksDB.
//
// Each map has a *space*: the keys that start with one number. Column families would cost a file
// write and a memtable each, which thousands of maps cannot afford. A space's first key holds its
// name and label, and every save writes that key in the same atomic step as the contents. So
// whatever a crash leaves, the label is true.
//
// Thread-safe, but one space takes one Write() or Drop() at a time, and no key is read while it is
// being written.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/executor.h"
#include "kv/database.h"
#include "kv/space_id.h"
#include "kv/value_cache.h"
#include "kv/write_buffer.h"

namespace rocksdb {
class DB;
class Env;
class Status;
struct Options;
}  // namespace rocksdb

namespace weir::kv {

struct Space {
  SpaceId id;
  std::string name;
  std::string label;
};

class Storage {
 public:
  using Visitor = std::function<bool(std::string_view key, std::string_view value)>;

  // Whether an earlier process has left anything to open.
  static bool Exists(const DatabaseOptions& options);

  // Starts empty if what is there is damaged. On a full disk it can still be read.
  explicit Storage(const DatabaseOptions& options);
  ~Storage();

  // As they were at the start.
  const std::vector<Space>& found() const { return found_; }

  SpaceId NewSpace();

  bool Get(SpaceId space, std::string_view key, std::string& value) const;

  // Of the `keys` at `places`.
  void GetMany(SpaceId space, std::span<const std::string_view> keys,
               std::span<const size_t> places,
               const std::function<void(size_t, std::string_view)>& visit) const;

  // As Map::Scan().
  void Scan(SpaceId space, std::string_view from, std::string_view limit,
            const Visitor& visit) const;

  // All or nothing. Power loss may undo it, but only with all later writes to the space.
  void Write(const Space& space, std::span<const WriteBuffer* const> newest_first);

  // Durable when it returns.
  void Drop(SpaceId space);

  void Evict(SpaceId space) { values_.Forget(space); }

  // As Database::Compact(). Given a space, it rewrites only the files that overlap that.
  void Compact(std::optional<SpaceId> space = std::nullopt);

  size_t SizeOf(SpaceId space) const;

 private:
  class DamageMark;

  void Open(bool writable);
  void FindSpaces();
  std::shared_ptr<rocksdb::DB> db() const;
  std::shared_ptr<rocksdb::DB> WritableDb();
  void GetSorted(SpaceId space, std::span<const std::string_view> keys,
                 std::span<const size_t> places,
                 const std::function<void(size_t, std::string_view)>& visit) const;
  void RemoveFiles(std::string_view suffix);
  void WriteAsBatch(rocksdb::DB& db, const Space& space, BufferCursor& writes);
  void WriteAsFile(rocksdb::DB& db, const Space& space, BufferCursor& writes);
  void DivideCache();
  void Check(const rocksdb::Status& status) const;

  const std::string directory_;
  std::unique_ptr<rocksdb::Env> memory_env_;
  rocksdb::Env* env_;
  std::shared_ptr<DamageMark> damage_;
  std::unique_ptr<rocksdb::Options> options_;

  // Shared between RocksDB's blocks and `values_`.
  const size_t cache_bytes_;
  mutable ValueCache values_;

  // One that was opened only for reading is replaced at the first write that finds room.
  mutable std::mutex db_mutex_;
  std::shared_ptr<rocksdb::DB> db_;
  std::mutex reopen_mutex_;
  bool writable_ = false;

  std::vector<Space> found_;
  std::atomic<int64_t> next_space_ = 0;
  mutable std::atomic<size_t> steps_ = 0;  // Of GetMany().
  std::atomic<size_t> dropped_bytes_ = 0;
  ThreadPool reclaimer_{"kv-reclaim", 1};
};

}  // namespace weir::kv
