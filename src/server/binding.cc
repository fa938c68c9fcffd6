#include "server/binding.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/posix_file_system.h"
#include "server/data_directory.h"

namespace weir::server {
namespace {

std::string BindingPath(const std::string& directory) { return directory + "/storage.json"; }

// Empty if it has none.
std::string OwnerOf(FileSystem& files, const std::string& path) {
  try {
    const std::string text = ReadFile(files, path);
    return text.substr(0, text.find('\n'));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
    return {};
  }
}

}  // namespace

Binding Binding::Load(const std::string& directory) {
  PosixFileSystem files;
  const std::string path = BindingPath(directory);
  if (!files.Exists(path)) return {};
  try {
    const auto stored = nlohmann::json::parse(ReadFile(files, path));
    return {stored.at("id"), stored.at("warehouse"), stored.at("s3-endpoint"),
            stored.at("catalog")};
  } catch (const nlohmann::json::exception& error) {
    throw Error(ErrorKind::kCorrupt, "{} is damaged: {}", path, error.what());
  }
}

void Binding::Save(const std::string& directory) const {
  const nlohmann::json stored = {
      {"id", id}, {"warehouse", warehouse}, {"s3-endpoint", s3_endpoint}, {"catalog", catalog}};
  PosixFileSystem files;
  ReplaceFile(files, BindingPath(directory), stored.dump(2) + "\n");
}

// Two servers in one warehouse would take each other's files for garbage.
void Binding::RequireWarehouse(FileSystem& files, bool may_claim) const {
  const std::string path = fmt::format("{}/{}", warehouse, kOwnerFile);
  if (may_claim && OwnerOf(files, path).empty()) {
    if (!IsObjectPath(warehouse) && DataDirectory::IsInitialized(DirectoryOf(warehouse))) {
      throw Error(ErrorKind::kConflict, "the warehouse {} is inside another data directory",
                  warehouse);
    }
    files.CreateDirectory(warehouse);
    ReplaceFile(files, path, id + "\n");
  }
  const std::string owner = OwnerOf(files, path);
  if (owner.empty()) {
    throw Error(ErrorKind::kCorrupt,
                "{} is missing, so that is not this data directory's warehouse; check the mount, "
                "or AWS_ENDPOINT_URL",
                path);
  }
  if (owner == id) return;
  throw Error(ErrorKind::kConflict,
              "the warehouse {} belongs to another data directory; give each its own", warehouse);
}

}  // namespace weir::server
