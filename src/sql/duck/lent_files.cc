#include "sql/duck/lent_files.h"

#include <duckdb/storage/external_file_cache.hpp>

#include "base/uuid.h"
#include "sql/duck/failures.h"

namespace weir::sql::duck {
namespace {

struct Handle final : duckdb::FileHandle {
  Handle(duckdb::FileSystem& system, const std::string& path, duckdb::FileOpenFlags flags,
         std::shared_ptr<const ReadableFile> lent)
      : FileHandle(system, path, flags), file(std::move(lent)) {}

  void Close() override {}

  std::shared_ptr<const ReadableFile> file;
};

using duckdb::ExternalFileCache;

void Forget(ExternalFileCache& cache, const std::string& path);

// DuckDB keeps an entry for each path that it opens, even with its cache of files off, and offers
// only to drop all, those in use too. An explicit instantiation may name private members.
template <auto kLock, auto kEntries>
struct Forgetting {
  friend void Forget(ExternalFileCache& cache, const std::string& path) {
    const std::scoped_lock lock(cache.*kLock);
    (cache.*kEntries).erase(path);
  }
};
template struct Forgetting<&ExternalFileCache::lock, &ExternalFileCache::cached_files>;

}  // namespace

LentFiles::Loan::Loan(LentFiles& lender, const std::string& location)
    : lender_(lender), path_(kPrefix + Uuid::Random().ToString()) {
  std::shared_ptr<const ReadableFile> file = lender_.files_.OpenForRead(ToPath(location));
  const std::scoped_lock lock(lender_.mutex_);
  lender_.lent_.emplace(path_, std::move(file));
}

LentFiles::Loan::~Loan() {
  Forget(ExternalFileCache::Get(lender_.database_), path_);
  const std::scoped_lock lock(lender_.mutex_);
  lender_.lent_.erase(path_);
}

duckdb::unique_ptr<duckdb::FileHandle> LentFiles::OpenFile(const std::string& path,
                                                           duckdb::FileOpenFlags flags,
                                                           optional_ptr<duckdb::FileOpener>) {
  const std::scoped_lock lock(mutex_);
  const auto found = lent_.find(path);
  if (found == lent_.end() || flags.OpenForWriting()) {
    Raise(Failure(kInsufficientPrivilege, "SQL cannot reach the server's files"));
  }
  return make_uniq<Handle>(*this, path, flags, found->second);
}

int64_t LentFiles::GetFileSize(duckdb::FileHandle& handle) {
  return Raising([&] { return static_cast<int64_t>(handle.Cast<Handle>().file->Size()); });
}

void LentFiles::Read(duckdb::FileHandle& handle, void* buffer, int64_t size, idx_t position) {
  Raising([&] {
    handle.Cast<Handle>().file->ReadAt(position,
                                       {static_cast<char*>(buffer), static_cast<size_t>(size)});
  });
}

}  // namespace weir::sql::duck
