// A file system in memory that can lose power and fill up.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "base/file_system.h"

namespace weir::test {

class SimFileSystem final : public FileSystem {
 public:
  std::unique_ptr<ReadableFile> OpenForRead(const std::string& path) override;
  std::unique_ptr<WritableFile> OpenForWrite(const std::string& path) override;
  void CreateDirectory(const std::string& path) override;
  void SyncDirectory(const std::string& path) override;
  std::vector<std::string> List(const std::string& directory) override;
  bool Exists(const std::string& path) override;
  void Rename(const std::string& from, const std::string& to) override;
  void Remove(const std::string& path) override;

  // Files cannot grow once they hold this much together.
  void SetCapacity(uint64_t bytes);
  uint64_t used_bytes() const;

  void FailSyncs();

  // Cuts the power just before the `changes`-th change from now. The program notices nothing and
  // goes on, but nothing that it does or hears after power_is_out() counts.
  void CutPowerAfter(int changes, uint64_t seed);
  bool power_is_out() const;

  // What the disk held at the cut: all that was synced and, by the seed, any of the sectors, sizes
  // and directory entries that were not.
  std::unique_ptr<SimFileSystem> TakeSurvivor();

 private:
  struct Content {
    std::string bytes;
    std::string synced;
  };
  class File;
  using Names = std::map<std::string, std::shared_ptr<Content>>;

  // These need `mutex_`.
  void CountChange();
  void Grow(Content& content, uint64_t size, const std::string& path) const;
  uint64_t UsedBytes() const;

  mutable std::mutex mutex_;
  Names names_;
  Names synced_names_;
  std::set<std::string> directories_ = {"/"};
  std::optional<uint64_t> capacity_;
  bool syncs_fail_ = false;
  int changes_until_cut_ = 0;
  uint64_t seed_ = 0;
  bool power_is_out_ = false;
  std::unique_ptr<SimFileSystem> survivor_;
};

}  // namespace weir::test
