// Where a data directory's tables and catalog are, as a command was told.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace weir::server {

// Nothing: what the directory remembers, or for a new one, a place inside it.
struct StorageOptions {
  std::optional<std::string> warehouse;  // From ParsePlace().
  std::optional<std::string> catalog;    // A PostgreSQL URL, which may hold a password.

  // Of the disk, for what is read from S3.
  size_t cache_bytes = 0;
};

// The path of s3://bucket/prefix, or of a directory that need not exist, in its one spelling.
// Throws kInvalid, quoting nothing that could be a secret.
std::string ParsePlace(const std::string& text);

}  // namespace weir::server
