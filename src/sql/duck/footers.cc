#include "sql/duck/footers.h"

#include <duckdb/storage/object_cache.hpp>

#include "queue/shared_cache.h"

namespace weir::sql::duck {
namespace {

// What one column of one row group takes once parsed, roughly.
constexpr size_t kParsedChunkBytes = 1024;

struct Footer {
  duckdb::shared_ptr<duckdb::ObjectCacheEntry> parsed;
  size_t size = 0;

  size_t bytes() const { return size; }
};

// DuckDB's own cache has no limit and goes by path, which is another at each loan. So it holds a
// footer only while a reader is being made.
struct Footers final : duckdb::ObjectCacheEntry {
  explicit Footers(size_t limit) : limit_bytes(limit), by_file(limit) {}

  static std::string ObjectType() { return "weir_footers"; }
  std::string GetObjectType() override { return ObjectType(); }

  const size_t limit_bytes;
  queue::SharedCache<std::pair<std::string, int64_t>, Footer> by_file;
};

// Zero if the manifest does not tell.
size_t ParsedBytes(const iceberg::DataFile& file) {
  const size_t schema_and_row_groups =
      file.split_offsets.empty() ? 0 : file.split_offsets.size() + 1;
  return schema_and_row_groups * file.columns.size() * kParsedChunkBytes;
}

}  // namespace

void KeepFooters(duckdb::DatabaseInstance& database, size_t limit_bytes) {
  database.config.SetOption("parquet_metadata_cache", Value::BOOLEAN(true));
  database.GetObjectCache().GetOrCreate<Footers>(Footers::ObjectType(), limit_bytes);
}

void OpenWithKeptFooter(ClientContext& context, const iceberg::DataFile& file,
                        const std::string& lent_path, const std::function<void()>& open) {
  duckdb::ObjectCache& objects = duckdb::ObjectCache::GetObjectCache(context);
  const std::shared_ptr<void> withdrawal(nullptr, [&](void*) { objects.Delete(lent_path); });
  const auto footers = objects.Get<Footers>(Footers::ObjectType());
  const size_t bytes = ParsedBytes(file);
  if (bytes == 0 || bytes > footers->limit_bytes) return open();

  bool opened = false;
  const auto footer = footers->by_file.Get({file.location, file.size_bytes}, [&] {
    open();
    opened = true;
    return std::make_shared<const Footer>(objects.GetObject(lent_path), bytes);
  });
  if (opened) return;
  objects.Put(lent_path, footer->parsed);
  open();
}

}  // namespace weir::sql::duck
