#include "sql/duck/footers.h"

#include <duckdb/storage/object_cache.hpp>

#include "base/shared_cache.h"
#include "iceberg/parquet_reader.h"
#include "sql/duck/scope.h"
#include "table/store.h"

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
  explicit Footers(size_t limit)
      : limit_bytes(limit / 8 * 7), by_file(limit_bytes), zones(limit / 8) {}

  static std::string ObjectType() { return "weir_footers"; }
  std::string GetObjectType() override { return ObjectType(); }

  const size_t limit_bytes;
  SharedCache<std::pair<std::string, int64_t>, Footer> by_file;
  SharedCache<std::tuple<std::string, int64_t, FieldId>, Zones> zones;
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

std::shared_ptr<const Zones> ZonesOf(ClientContext& context, const iceberg::DataFile& file,
                                     FieldId field) {
  const auto read = [&] {
    const iceberg::ParquetReader reader(Scope::Of(context).services().store->files(),
                                        file.location);
    auto zones = std::make_shared<Zones>();
    int64_t position = 0;
    for (int group = 0; group < reader.row_group_count(); position += reader.RowCount(group++)) {
      zones->row_groups.push_back({position, reader.Bounds(group, field)});
    }
    return zones;
  };
  const auto footers =
      duckdb::ObjectCache::GetObjectCache(context).Get<Footers>(Footers::ObjectType());
  return footers->zones.Get({file.location, file.size_bytes, field},
                            [&] { return ExpectingTheFile(read); });
}

}  // namespace weir::sql::duck
