#include "kv/rocks_options.h"

#include <rocksdb/cache.h>
#include <rocksdb/env.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>

#include <algorithm>

#include "base/units.h"

namespace weir::kv {
namespace {

// Failures reach the operator as errors, so RocksDB's own diary is not kept.
class SilentLogger final : public rocksdb::Logger {
 public:
  SilentLogger() : Logger(rocksdb::InfoLogLevel::HEADER_LEVEL) {}

  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

rocksdb::BlockBasedTableOptions TableOptions(size_t cache_bytes) {
  rocksdb::LRUCacheOptions cache;
  cache.capacity = cache_bytes;
  cache.num_shard_bits = cache_bytes < 64_MiB ? 1 : 3;
  cache.high_pri_pool_ratio = 0.9;  // Every read needs filters and indexes. Few need any one block.

  rocksdb::BlockBasedTableOptions table;
  table.block_cache = cache.MakeSharedCache();
  // Most reads miss the cache, and then copy and check a whole block for one value.
  table.block_size = 2_KiB;
  table.block_restart_interval = 4;
  table.data_block_index_type = rocksdb::BlockBasedTableOptions::kDataBlockBinaryAndHash;
  // An index whose keys are evenly spread, as ids are, is searched by interpolation.
  table.index_block_search_type = rocksdb::BlockBasedTableOptions::kAuto;
  table.uniform_cv_threshold = 0.2;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  table.cache_index_and_filter_blocks = true;
  return table;
}

}  // namespace

rocksdb::Options TunedOptions(size_t memory_bytes) {
  rocksdb::Options options;
  options.create_if_missing = true;
  options.info_log = std::make_shared<SilentLogger>();
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.max_open_files = 1024;
  options.max_file_opening_threads = 1;
  options.max_manifest_file_size = 16_MiB;
  options.allow_fallocate = false;
  options.avoid_flush_during_shutdown = true;

  // After power loss the writes that remain are a prefix of those made, so no label runs ahead.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kPointInTimeRecovery;

  // Two memtables, and as much again as one for the buffers of a compaction.
  options.write_buffer_size = std::clamp(memory_bytes / 8, 64_KiB, 16_MiB);
  options.max_write_buffer_number = 2;
  options.memtable_whole_key_filtering = true;  // Most keys that are looked up are in files.
  options.memtable_prefix_bloom_size_ratio = 0.04;
  options.compaction_readahead_size = 256_KiB;
  const size_t cache_bytes =
      memory_bytes - std::min(memory_bytes / 2, 3 * options.write_buffer_size);
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(TableOptions(cache_bytes)));

  // Processor time is scarcer than disk: no compression, and few rewrites.
  options.compression = rocksdb::kNoCompression;
  options.compaction_style = rocksdb::kCompactionStyleUniversal;
  options.compaction_options_universal.size_ratio = 20;
  options.compaction_options_universal.min_merge_width = 6;
  options.compaction_options_universal.max_size_amplification_percent = 200;
  options.level0_file_num_compaction_trigger = 12;
  // Partitioned filters cost a search for each key and run. Small files keep whole ones small, so
  // that reads still slow down gently once filters and indexes no longer fit in the cache.
  options.target_file_size_base = 32_MiB;
  options.max_background_jobs = 2;  // One flushes and one compacts.
  options.bytes_per_sync = 4_MiB;   // Or the log's fdatasync would wait behind a whole file.
  return options;
}

}  // namespace weir::kv
