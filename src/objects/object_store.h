// The requests that Weir makes of an object store.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/file_system.h"

namespace weir::objects {

// Paths are s3://bucket/key. Each call retries what may pass, and then throws an Error that names
// the path: kNotFound for a missing object, kUnavailable otherwise. A write that threw may still
// take effect. Thread-safe.
class ObjectStore {
 public:
  struct Range {
    Buffer bytes;
    uint64_t object_size = 0;
  };

  // An object that is sent in parts, and does not exist until it is completed.
  struct Upload {
    std::string path;
    std::string id;
    std::vector<std::string> part_tags;
    uint64_t size = 0;
  };

  enum class Depth { kChildren, kTree };

  virtual ~ObjectStore() = default;

  // Fewer than `size` bytes only if the object ends first. `size` is not zero, and `position` is
  // zero or within the object.
  virtual Range Get(const std::string& path, uint64_t position, uint64_t size) = 0;

  // Nothing if there is no such object.
  virtual std::optional<uint64_t> SizeOf(const std::string& path) = 0;

  virtual void Put(const std::string& path, std::string_view bytes) = 0;

  // Every part but the last has at least 5 MiB.
  virtual Upload StartUpload(const std::string& path) = 0;
  virtual void AddPart(Upload& upload, std::string_view bytes) = 0;
  virtual void Complete(const Upload& upload) = 0;
  virtual void Abort(const Upload& upload) = 0;

  // Visits what is below `directory`, a page of at most 1,000 at a time, until `visit` returns
  // false. Under kChildren a subdirectory comes as one path.
  using PageVisitor = std::function<bool(std::vector<FileInfo>)>;
  virtual void List(const std::string& directory, Depth depth, const PageVisitor& visit) = 0;

  // At most 1,000, of one bucket. Those that do not exist are passed over.
  virtual void Delete(std::span<const std::string> paths) = 0;
};

}  // namespace weir::objects
