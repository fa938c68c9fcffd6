// What is in a backup's directory.
//
// `backup.json` lists every other file with its checksum, has one of its own, and is written last.
// So a backup that was interrupted has none, and any damage shows.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/file_system.h"
#include "catalog/sql_catalog.h"

namespace weir::server {

inline constexpr std::string_view kBackupIndex = "backup.json";
inline constexpr std::string_view kBackupCatalog = "catalog";
inline constexpr std::string_view kBackupLog = "wal";
inline constexpr std::string_view kBackupWarehouse = "warehouse";

struct BackupOrigin {
  int format = 0;  // Of the data directory.
  Version version;
  Timestamp time;
  std::string warehouse;  // Where the tables' metadata says that their files are.

  std::string Encode() const;
  static BackupOrigin Decode(std::string_view text);
};

struct BackupFile {
  std::string name;  // Below the backup's directory.
  uint64_t size = 0;
  uint32_t crc = 0;

  void Add(std::string_view bytes);
  bool operator==(const BackupFile&) const = default;
};

struct BackupIndex {
  BackupOrigin origin;
  std::vector<BackupFile> files;

  uint64_t size_bytes() const;
  std::string Encode() const;

  // Throws kCorrupt, also for a name that leads out of the directory.
  static BackupIndex Decode(std::string_view text);
};

std::string EncodeCatalog(const catalog::Contents& contents);
catalog::Contents DecodeCatalog(std::string_view bytes);

// As much as the file has at the call.
void ReadInPieces(const ReadableFile& file, const std::function<void(std::string_view)>& visit);

}  // namespace weir::server
