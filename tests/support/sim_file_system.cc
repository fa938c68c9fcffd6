#include "support/sim_file_system.h"

#include <algorithm>
#include <random>

#include "base/error.h"

namespace weir::test {
namespace {

constexpr size_t kSectorBytes = 512;

std::string Tear(const std::string& written, const std::string& synced, std::mt19937_64& random) {
  std::string kept = synced;
  if (random() % 2 == 0) kept.resize(written.size());
  const uint64_t chance_in_four = random() % 5;
  for (size_t at = 0; at < std::min(kept.size(), written.size()); at += kSectorBytes) {
    const size_t size = std::min({kSectorBytes, kept.size() - at, written.size() - at});
    if (random() % 4 < chance_in_four) kept.replace(at, size, written, at, size);
  }
  return kept;
}

}  // namespace

class SimFileSystem::File final : public ReadableFile, public WritableFile {
 public:
  File(SimFileSystem& owner, std::string path, std::shared_ptr<Content> content)
      : owner_(owner), path_(std::move(path)), content_(std::move(content)) {}

  uint64_t Size() const override {
    const std::scoped_lock lock(owner_.mutex_);
    return content_->bytes.size();
  }

  void ReadAt(uint64_t position, std::span<char> out) const override {
    const std::scoped_lock lock(owner_.mutex_);
    if (position + out.size() > content_->bytes.size()) {
      throw Error(ErrorKind::kCorrupt, "{} ends early", path_);
    }
    content_->bytes.copy(out.data(), out.size(), position);
  }

  void WriteAt(uint64_t position, std::span<const std::string_view> parts) override {
    const std::scoped_lock lock(owner_.mutex_);
    owner_.CountChange();
    for (const std::string_view part : parts) {
      owner_.Grow(*content_, position + part.size(), path_);
      content_->bytes.replace(position, part.size(), part);
      position += part.size();
    }
  }

  void Allocate(uint64_t size) override {
    const std::scoped_lock lock(owner_.mutex_);
    owner_.CountChange();
    owner_.Grow(*content_, size, path_);
  }

  void Truncate(uint64_t size) override {
    const std::scoped_lock lock(owner_.mutex_);
    owner_.CountChange();
    content_->bytes.resize(size);
  }

  void Sync() override {
    const std::scoped_lock lock(owner_.mutex_);
    owner_.CountChange();
    if (owner_.syncs_fail_) {
      throw Error(ErrorKind::kUnavailable, "cannot sync {}: Input/output error", path_);
    }
    content_->synced = content_->bytes;
  }

 private:
  SimFileSystem& owner_;
  std::string path_;
  std::shared_ptr<Content> content_;
};

std::unique_ptr<ReadableFile> SimFileSystem::OpenForRead(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  const auto found = names_.find(path);
  if (found == names_.end()) throw Error(ErrorKind::kNotFound, "cannot open {}", path);
  return std::make_unique<File>(*this, path, found->second);
}

std::unique_ptr<WritableFile> SimFileSystem::OpenForWrite(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  if (!directories_.contains(DirectoryOf(path))) {
    throw Error(ErrorKind::kNotFound, "cannot open {}: no such directory", path);
  }
  CountChange();
  std::shared_ptr<Content>& content = names_[path];
  if (!content) content = std::make_shared<Content>();
  return std::make_unique<File>(*this, path, content);
}

void SimFileSystem::CreateDirectory(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  for (std::string at = path; directories_.insert(at).second;) at = DirectoryOf(at);
}

void SimFileSystem::SyncDirectory(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  CountChange();
  const auto inside = [&](const auto& name) { return DirectoryOf(name.first) == path; };
  std::erase_if(synced_names_, inside);
  std::ranges::copy_if(names_, std::inserter(synced_names_, synced_names_.end()), inside);
}

std::vector<std::string> SimFileSystem::List(const std::string& directory) {
  const std::scoped_lock lock(mutex_);
  std::set<std::string> found;
  const auto consider = [&](const std::string& path) {
    if (path != "/" && DirectoryOf(path) == directory)
      found.insert(path.substr(path.rfind('/') + 1));
  };
  for (const auto& [path, content] : names_) consider(path);
  std::ranges::for_each(directories_, consider);
  return {found.begin(), found.end()};
}

bool SimFileSystem::Exists(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  return names_.contains(path) || directories_.contains(path);
}

void SimFileSystem::Rename(const std::string& from, const std::string& to) {
  const std::scoped_lock lock(mutex_);
  if (!names_.contains(from)) throw Error(ErrorKind::kNotFound, "cannot rename {}", from);
  CountChange();
  names_[to] = names_.extract(from).mapped();
}

void SimFileSystem::Remove(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  CountChange();
  const auto within = [&](const std::string& name) {
    return name == path || name.starts_with(path + "/");
  };
  std::erase_if(names_, [&](const auto& name) { return within(name.first); });
  std::erase_if(directories_, within);
}

void SimFileSystem::SetCapacity(uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  capacity_ = bytes;
}

uint64_t SimFileSystem::used_bytes() const {
  const std::scoped_lock lock(mutex_);
  return UsedBytes();
}

void SimFileSystem::FailSyncs() {
  const std::scoped_lock lock(mutex_);
  syncs_fail_ = true;
}

void SimFileSystem::CutPowerAfter(int changes, uint64_t seed) {
  const std::scoped_lock lock(mutex_);
  changes_until_cut_ = changes;
  seed_ = seed;
}

bool SimFileSystem::power_is_out() const {
  const std::scoped_lock lock(mutex_);
  return power_is_out_;
}

std::unique_ptr<SimFileSystem> SimFileSystem::TakeSurvivor() {
  const std::scoped_lock lock(mutex_);
  WEIR_ASSERT(survivor_);
  return std::move(survivor_);
}

void SimFileSystem::CountChange() {
  if (changes_until_cut_ == 0) return;
  if (--changes_until_cut_ > 0) return;
  power_is_out_ = true;
  survivor_ = std::make_unique<SimFileSystem>();
  survivor_->directories_ = directories_;

  std::mt19937_64 random(seed_);
  Names either = names_;
  either.insert(synced_names_.begin(), synced_names_.end());
  for (const auto& [path, ignored] : either) {
    const Names& names = random() % 2 == 0 ? names_ : synced_names_;
    const auto found = names.find(path);
    if (found == names.end()) continue;
    const std::string kept = Tear(found->second->bytes, found->second->synced, random);
    survivor_->names_[path] = std::make_shared<Content>(kept, kept);
    survivor_->CreateDirectory(DirectoryOf(path));
  }
  survivor_->synced_names_ = survivor_->names_;
}

void SimFileSystem::Grow(Content& content, uint64_t size, const std::string& path) const {
  if (size <= content.bytes.size()) return;
  if (capacity_ && UsedBytes() + size - content.bytes.size() > *capacity_) {
    throw Error(ErrorKind::kUnavailable, "cannot write {}: No space left on device", path);
  }
  content.bytes.resize(size);
}

uint64_t SimFileSystem::UsedBytes() const {
  uint64_t used = 0;
  for (const auto& [path, content] : names_) used += content->bytes.size();
  return used;
}

}  // namespace weir::test
