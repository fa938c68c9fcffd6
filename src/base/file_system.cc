#include "base/file_system.h"

#include <algorithm>

#include "base/error.h"

namespace weir {
namespace {

constexpr std::string_view kFileScheme = "file://";
constexpr std::string_view kObjectScheme = "s3://";

}  // namespace

std::vector<FileInfo> FileSystem::ListTree(const std::string& directory) {
  std::vector<FileInfo> found;
  for (const std::string& name : List(directory)) {
    const std::string path = fmt::format("{}/{}", directory, name);
    try {
      found.push_back({path, OpenForRead(path)->Size()});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kNotFound) throw;
      std::ranges::move(ListTree(path), std::back_inserter(found));
    }
  }
  std::ranges::sort(found, {}, &FileInfo::path);
  return found;
}

std::string ReadFile(FileSystem& files, const std::string& path) {
  const auto file = files.OpenForRead(path);
  std::string bytes(file->Size(), '\0');
  file->ReadAt(0, bytes);
  return bytes;
}

void WriteFile(FileSystem& files, const std::string& path, std::string_view bytes) {
  const auto file = files.OpenForWrite(path);
  file->WriteAt(0, bytes);
  file->Sync();
}

void ReplaceFile(FileSystem& files, const std::string& path, std::string_view bytes) {
  if (IsObjectPath(path)) return WriteFile(files, path, bytes);
  const std::string draft = path + ".new";
  files.Remove(draft);
  WriteFile(files, draft, bytes);
  files.Rename(draft, path);
  files.SyncDirectory(DirectoryOf(path));
}

std::string DirectoryOf(std::string_view path) {
  const size_t slash = path.rfind('/');
  WEIR_ASSERT(slash != std::string_view::npos);
  return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

bool IsObjectPath(std::string_view path) { return path.starts_with(kObjectScheme); }

std::string ToLocation(std::string_view path) {
  return fmt::format("{}{}", IsObjectPath(path) ? "" : kFileScheme, path);
}

std::string ToPath(std::string_view location) {
  const auto after = [&](std::string_view scheme) { return location.substr(scheme.size()); };
  if (IsObjectPath(location) || location.starts_with("/")) return std::string(location);
  if (location.starts_with("s3a://")) return fmt::format("{}{}", kObjectScheme, after("s3a://"));
  if (location.starts_with(kFileScheme)) return std::string(after(kFileScheme));
  if (location.starts_with("file:/")) return std::string(after("file:"));
  throw Error(ErrorKind::kInvalid, "{} is not a {} or {} location", location, kFileScheme,
              kObjectScheme);
}

}  // namespace weir
