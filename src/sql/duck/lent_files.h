// The only way from DuckDB to a table's files: a read-only file system of those that scans lend it.
//
// DuckDB's file access is one setting for all sessions, so it is never given the warehouse. A lent
// file has a random path that works only while the loan lasts, and that no client is shown.
//
// No path may be used twice. DuckDB names a Parquet dictionary by its path, column and offset, and
// its operators reuse what they computed for a dictionary of the same name.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/file_system.h"
#include "sql/duck/library.h"

namespace weir::sql::duck {

// Thread-safe.
class LentFiles final : public duckdb::FileSystem {
 public:
  static constexpr const char* kPrefix = "lent://";

  // It must outlive every reader of its path.
  class Loan {
   public:
    Loan(LentFiles& lender, const std::string& location);
    Loan(const Loan&) = delete;
    ~Loan();

    const std::string& path() const { return path_; }

   private:
    LentFiles& lender_;
    const std::string path_;
  };

  LentFiles(weir::FileSystem& files, duckdb::DatabaseInstance& database)
      : files_(files), database_(database) {}

  std::string GetName() const override { return "LentFiles"; }
  bool CanHandleFile(const std::string& path) override { return path.starts_with(kPrefix); }
  bool CanSeek() override { return true; }
  bool OnDiskFile(duckdb::FileHandle&) override { return true; }
  duckdb::timestamp_t GetLastModifiedTime(duckdb::FileHandle&) override {
    return duckdb::timestamp_t::epoch();
  }

  duckdb::unique_ptr<duckdb::FileHandle> OpenFile(const std::string& path,
                                                  duckdb::FileOpenFlags flags,
                                                  optional_ptr<duckdb::FileOpener>) override;
  int64_t GetFileSize(duckdb::FileHandle& handle) override;

  using duckdb::FileSystem::Read;
  void Read(duckdb::FileHandle& handle, void* buffer, int64_t size, idx_t position) override;

 private:
  weir::FileSystem& files_;
  duckdb::DatabaseInstance& database_;

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const ReadableFile>> lent_;
};

}  // namespace weir::sql::duck
