#include "server/storage_options.h"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "base/error.h"
#include "base/file_system.h"

namespace weir::server {
namespace {

// Engines take a location for a URI in some places and for a plain path in others, and agree only
// on these characters.
void RequirePlainKey(const std::string& key) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("/-_.=").find(c) != std::string_view::npos;
  };
  const auto has = [&](const char* part) { return ("/" + key + "/").find(part) != key.npos; };
  if (std::ranges::all_of(key, is_plain) && !has("//") && !has("/./") && !has("/../")) return;
  throw Error(ErrorKind::kInvalid,
              "write it as s3://bucket/prefix, in letters, digits and - _ . = only; credentials go "
              "in the AWS_* variables");
}

}  // namespace

std::string ParsePlace(const std::string& text) {
  std::string path = text;
  if (text.starts_with("s3://") || text.starts_with("s3a://") || text.starts_with("file:///")) {
    path = ToPath(text);
  } else if (text.find("://") != std::string::npos) {
    throw Error(ErrorKind::kInvalid, "it must be a directory or s3://bucket/prefix");
  }
  if (IsObjectPath(path)) {
    std::string key = path.substr(path.find("//") + 2);
    while (key.ends_with('/')) key.pop_back();
    RequirePlainKey(key);
    return "s3://" + key;
  }
  path = std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path;
}

}  // namespace weir::server
