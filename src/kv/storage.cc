#include "kv/storage.h"

#include <rocksdb/advanced_cache.h>
#include <rocksdb/db.h>
#include <rocksdb/env.h>
#include <rocksdb/listener.h>
#include <rocksdb/perf_level.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/table.h>
#include <rocksdb/write_batch.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <future>

#include "base/bytes.h"
#include "base/error.h"
#include "base/logging.h"
#include "kv/rocks_options.h"

namespace weir::kv {
namespace {

constexpr size_t kKeysPerTurn = 256;
constexpr size_t kOtherReaders = 2;

constexpr std::string_view kUnfinishedSuffix = ".saving";

// The byte that follows a space's number.
enum class Section : char { kHeader, kContents, kEnd };

// Makes RocksDB's keys for one section of a space. The number is a varint, so none starts another.
class KeyMaker {
 public:
  KeyMaker(SpaceId space, Section section) {
    ByteWriter(bytes_).Varint(space.value());
    bytes_.push_back(static_cast<char>(section));
    prefix_size_ = bytes_.size();
  }

  // Valid until the next call.
  const std::string& With(std::string_view key) {
    bytes_.resize(prefix_size_);
    return bytes_.append(key);
  }

  size_t prefix_size() const { return prefix_size_; }

 private:
  std::string bytes_;
  size_t prefix_size_;
};

std::string StartOf(SpaceId space, Section section) { return KeyMaker(space, section).With({}); }

rocksdb::Cache& BlockCacheOf(const rocksdb::Options& options) {
  return *options.table_factory->GetOptions<rocksdb::BlockBasedTableOptions>()->block_cache;
}

void CacheWrites(SpaceId space, BufferCursor writes, ValueCache& cache) {
  std::vector<ValueCache::Fact> facts;
  while (writes.entry() != nullptr) {
    facts.clear();
    for (; writes.entry() != nullptr && facts.size() < ValueCache::kKeysPerTurn; writes.Next()) {
      const WriteBuffer::Entry& entry = *writes.entry();
      facts.push_back({entry.key(), entry.erased() ? std::nullopt : std::optional(entry.value())});
    }
    cache.Learn(space, facts);
  }
}

// `sink` is a WriteBatch or an SstFileWriter.
rocksdb::Status CopyWrites(const Space& space, BufferCursor& writes, auto& sink) {
  std::string header;
  ByteWriter(header).Sized(space.name);
  header += space.label;
  rocksdb::Status status = sink.Put(StartOf(space.id, Section::kHeader), header);

  KeyMaker keys(space.id, Section::kContents);
  for (; status.ok() && writes.entry() != nullptr; writes.Next()) {
    const WriteBuffer::Entry& entry = *writes.entry();
    const std::string& key = keys.With(entry.key());
    status = entry.erased() ? sink.Delete(key) : sink.Put(key, entry.value());
  }
  return status;
}

}  // namespace

// Damage that shows only after the start would fail every compaction from then on. A file records
// it, so that the next start begins empty.
class Storage::DamageMark final : public rocksdb::EventListener {
 public:
  DamageMark(rocksdb::Env& env, const std::string& directory)
      : env_(env), path_(directory + "/DAMAGED") {}

  bool is_set() const { return env_.FileExists(path_).ok(); }

  void Set(const rocksdb::Status& cause) {
    rocksdb::WriteStringToFile(&env_, cause.ToString(), path_).PermitUncheckedError();
  }

  void OnBackgroundError(rocksdb::BackgroundErrorReason, rocksdb::Status* status) override {
    LogWarning("cannot write the cache of keys and views: {}", status->ToString());
    if (status->IsCorruption()) Set(*status);
  }

 private:
  rocksdb::Env& env_;
  const std::string path_;
};

bool Storage::Exists(const DatabaseOptions& options) {
  std::error_code ignored;
  return !options.directory.empty() && std::filesystem::exists(options.directory, ignored);
}

Storage::Storage(const DatabaseOptions& options)
    : directory_(options.directory.empty() ? "/state" : options.directory),
      memory_env_(options.directory.empty() ? rocksdb::NewMemEnv(rocksdb::Env::Default())
                                            : nullptr),
      env_(memory_env_ ? memory_env_.get() : rocksdb::Env::Default()),
      damage_(std::make_shared<DamageMark>(*env_, directory_)),
      options_(std::make_unique<rocksdb::Options>(TunedOptions(options.memory_bytes))),
      cache_bytes_(BlockCacheOf(*options_).GetCapacity()) {
  options_->env = env_;
  options_->listeners.push_back(damage_);
  try {
    if (damage_->is_set()) throw Error(ErrorKind::kCorrupt, "{} was found damaged", directory_);
    RemoveFiles(kUnfinishedSuffix);
    Open(/*writable=*/true);
    FindSpaces();
  } catch (const Error& error) {
    found_.clear();
    db_.reset();
    if (error.kind() == ErrorKind::kUnavailable) {
      if (!env_->FileExists(directory_ + "/CURRENT").ok()) throw;
      Open(/*writable=*/false);
      FindSpaces();
      return;
    }
    LogWarning("{}; it is only a cache, and will be rebuilt", error.what());
    RemoveFiles("");
    Open(/*writable=*/true);
  }
}

Storage::~Storage() { db()->DisableManualCompaction(); }

void Storage::Open(bool writable) {
  std::unique_ptr<rocksdb::DB> opened;
  Check(writable ? rocksdb::DB::Open(*options_, directory_, &opened)
                 : rocksdb::DB::OpenForReadOnly(*options_, directory_, &opened));
  writable_ = writable;
  {
    const std::lock_guard lock(db_mutex_);
    db_ = std::move(opened);
  }
  DivideCache();
}

// The files' filters and indexes come first, since every read that misses `values_` needs them.
void Storage::DivideCache() {
  constexpr size_t kFileBytesPerCachedByte = 24;
  uint64_t file_bytes = 0;
  db()->GetIntProperty(rocksdb::DB::Properties::kLiveSstFilesSize, &file_bytes);
  const size_t block_bytes =
      std::clamp<size_t>(file_bytes / kFileBytesPerCachedByte, cache_bytes_ / 4, cache_bytes_);
  values_.SetLimit(cache_bytes_ - block_bytes);
  BlockCacheOf(*options_).SetCapacity(block_bytes);
}

SpaceId Storage::NewSpace() {
  const SpaceId space(next_space_++);
  values_.Begin(space);
  return space;
}

std::shared_ptr<rocksdb::DB> Storage::db() const {
  const std::lock_guard lock(db_mutex_);
  return db_;
}

std::shared_ptr<rocksdb::DB> Storage::WritableDb() {
  const std::lock_guard lock(reopen_mutex_);
  if (!writable_) Open(/*writable=*/true);
  return db();
}

void Storage::FindSpaces() {
  const std::unique_ptr<rocksdb::Iterator> at(db()->NewIterator({}));
  for (at->SeekToFirst(); at->Valid(); at->Seek(StartOf(found_.back().id, Section::kEnd))) {
    const SpaceId id(ByteReader(at->key().ToStringView()).Varint());
    if (at->key() != StartOf(id, Section::kHeader)) {
      throw Error(ErrorKind::kCorrupt, "{} holds keys that belong to no map", directory_);
    }
    ByteReader header(at->value().ToStringView());
    const std::string_view name = header.Sized();
    found_.push_back({id, std::string(name), std::string(header.rest())});
    next_space_ = std::max(next_space_.load(), id.value() + 1);
  }
  Check(at->status());
}

void Storage::RemoveFiles(std::string_view suffix) {
  Check(env_->CreateDirIfMissing(directory_));
  std::vector<std::string> names;
  Check(env_->GetChildren(directory_, &names));
  // CURRENT goes first: without it, what an interruption leaves is not taken for a database.
  std::ranges::partition(names, [](const std::string& name) { return name == "CURRENT"; });
  for (const std::string& name : names) {
    if (name.ends_with(suffix)) env_->DeleteFile(directory_ + "/" + name).PermitUncheckedError();
  }
}

bool Storage::Get(SpaceId space, std::string_view key, std::string& value) const {
  const ValueCache::Answer cached = values_.Get(space, key, value);
  if (cached != ValueCache::Answer::kUnknown) return cached == ValueCache::Answer::kFound;
  rocksdb::SetPerfLevel(rocksdb::PerfLevel::kDisable);  // It is on by default, for each thread.
  const rocksdb::Status status =
      db()->Get({}, KeyMaker(space, Section::kContents).With(key), &value);
  if (status.IsNotFound()) return false;
  Check(status);
  values_.Learn(space, std::array{ValueCache::Fact{key, value}});
  return true;
}

void Storage::GetMany(SpaceId space, std::span<const std::string_view> keys,
                      std::span<const size_t> places,
                      const std::function<void(size_t, std::string_view)>& visit) const {
  const std::vector<size_t> unknown = values_.GetMany(space, keys, places, visit);
  if (unknown.empty()) return;

  // In order, neighbours share the blocks of filters and indexes.
  std::vector<std::pair<KeyHead, size_t>> sorted;
  sorted.reserve(unknown.size());
  for (const size_t place : unknown) sorted.emplace_back(KeyHead::Of(keys[place]), place);
  std::ranges::sort(sorted, [&](const auto& a, const auto& b) {
    return a.first != b.first ? a.first < b.first : keys[a.second] < keys[b.second];
  });

  std::vector<size_t> in_order(sorted.size());
  std::ranges::transform(sorted, in_order.begin(), [](const auto& key) { return key.second; });
  if (in_order.size() <= kKeysPerTurn) return GetSorted(space, keys, in_order, visit);

  // The caller cannot go on until all are read, so others help: with idle cores, or by waiting for
  // the disk side by side.
  std::mutex visiting;
  std::atomic<size_t> next = 0;
  const auto take_turns = [&] {
    for (size_t first = 0; (first = next.fetch_add(kKeysPerTurn)) < in_order.size();) {
      const size_t count = std::min(kKeysPerTurn, in_order.size() - first);
      GetSorted(space, keys, std::span(in_order).subspan(first, count),
                [&](size_t place, std::string_view value) {
                  const std::scoped_lock lock(visiting);
                  visit(place, value);
                });
    }
  };
  std::vector<std::future<void>> others(
      std::min(kOtherReaders, in_order.size() / kKeysPerTurn / 4));
  for (std::future<void>& other : others) other = std::async(std::launch::async, take_turns);
  take_turns();
  for (std::future<void>& other : others) other.get();
}

void Storage::GetSorted(SpaceId space, std::span<const std::string_view> keys,
                        std::span<const size_t> places,
                        const std::function<void(size_t, std::string_view)>& visit) const {
  constexpr size_t kStep = 32;  // As many as RocksDB looks up together.
  // Evicting a block costs half as much as reading one, and most are not wanted again. So a full
  // cache takes few of them, and those that are wanted again still get in soon.
  constexpr size_t kStepsPerFill = 13;
  const rocksdb::Cache& cache = BlockCacheOf(*options_);
  const bool fills_all = keys.size() <= kStep || cache.GetUsage() < cache.GetCapacity() / 8 * 7;
  const auto source = db();
  rocksdb::SetPerfLevel(rocksdb::PerfLevel::kDisable);
  std::vector<KeyMaker> makers(std::min(kStep, places.size()), {space, Section::kContents});
  std::array<rocksdb::Slice, kStep> wanted;
  std::array<rocksdb::PinnableSlice, kStep> values;
  std::array<rocksdb::Status, kStep> statuses;
  std::vector<ValueCache::Fact> facts;
  for (size_t first = 0; first < places.size(); first += kStep) {
    const size_t count = std::min(kStep, places.size() - first);
    for (size_t i = 0; i < count; ++i) wanted[i] = makers[i].With(keys[places[first + i]]);
    rocksdb::ReadOptions options;
    options.fill_cache = fills_all || steps_++ % kStepsPerFill == 0;
    source->MultiGet(options, source->DefaultColumnFamily(), count, wanted.data(), values.data(),
                     statuses.data(), /*sorted_input=*/true);
    facts.clear();
    for (size_t i = 0; i < count; ++i) {
      if (statuses[i].IsNotFound()) continue;
      Check(statuses[i]);
      facts.push_back({keys[places[first + i]], values[i].ToStringView()});
      visit(places[first + i], values[i].ToStringView());
    }
    values_.Learn(space, facts);
    for (rocksdb::PinnableSlice& value : values) value.Reset();
  }
}

void Storage::Scan(SpaceId space, std::string_view from, std::string_view limit,
                   const Visitor& visit) const {
  KeyMaker keys(space, Section::kContents);
  const std::string end = limit.empty() ? StartOf(space, Section::kEnd) : keys.With(limit);
  const rocksdb::Slice bound(end);
  rocksdb::ReadOptions options;
  options.iterate_upper_bound = &bound;
  const auto source = db();
  const std::unique_ptr<rocksdb::Iterator> at(source->NewIterator(options));
  for (at->Seek(keys.With(from)); at->Valid(); at->Next()) {
    const std::string_view key = at->key().ToStringView().substr(keys.prefix_size());
    if (!visit(key, at->value().ToStringView())) return;
  }
  Check(at->status());
}

void Storage::Write(const Space& space, std::span<const WriteBuffer* const> newest_first) {
  size_t bytes = 0;
  for (const WriteBuffer* buffer : newest_first) bytes += buffer->bytes();
  BufferCursor writes(newest_first, {});
  const auto target = WritableDb();
  try {
    const bool small = bytes < options_->write_buffer_size / 2;
    small ? WriteAsBatch(*target, space, writes) : WriteAsFile(*target, space, writes);
  } catch (const Error&) {
    // After a failed write RocksDB refuses all others until it is told to go on.
    target->Resume().PermitUncheckedError();
    throw;
  }
  DivideCache();
  CacheWrites(space.id, BufferCursor(newest_first, {}), values_);
}

void Storage::WriteAsBatch(rocksdb::DB& db, const Space& space, BufferCursor& writes) {
  rocksdb::WriteBatch batch;
  Check(CopyWrites(space, writes, batch));
  Check(db.Write({}, &batch));
}

// The file is durable at once, so the space's earlier batches must be too. They are: each wrote the
// header, as the file does, and RocksDB flushes a memtable that overlaps a file before taking it.
void Storage::WriteAsFile(rocksdb::DB& db, const Space& space, BufferCursor& writes) {
  const std::string path = fmt::format("{}/{}{}", directory_, space.id.value(), kUnfinishedSuffix);
  rocksdb::SstFileWriter file(rocksdb::EnvOptions(*options_), *options_, db.DefaultColumnFamily(),
                              /*invalidate_page_cache=*/false);
  rocksdb::IngestExternalFileOptions ingest;
  ingest.move_files = true;

  rocksdb::Status status = file.Open(path);
  if (status.ok()) status = CopyWrites(space, writes, file);
  if (status.ok()) status = file.Finish();
  if (status.ok()) status = db.IngestExternalFile({path}, ingest);
  if (!status.ok()) env_->DeleteFile(path).PermitUncheckedError();
  Check(status);
}

void Storage::Drop(SpaceId space) {
  const auto target = WritableDb();
  const size_t bytes = SizeOf(space);
  rocksdb::WriteOptions durably;
  durably.sync = true;
  Check(target->DeleteRange(durably, StartOf(space, Section::kHeader),
                            StartOf(space, Section::kEnd)));
  values_.Forget(space);

  // Only writes start compactions, and there may be no more of those.
  uint64_t total = 0;
  target->GetIntProperty(rocksdb::DB::Properties::kLiveSstFilesSize, &total);
  dropped_bytes_ += bytes;
  if (dropped_bytes_ < std::max<size_t>(total / 3, options_->write_buffer_size)) return;
  dropped_bytes_ = 0;
  reclaimer_.Post([target] { target->CompactRange({}, nullptr, nullptr).PermitUncheckedError(); });
}

void Storage::Compact(std::optional<SpaceId> space) {
  const auto target = WritableDb();
  Check(target->Flush({}));
  rocksdb::CompactRangeOptions everything;
  everything.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
  if (space) {
    const std::string start = StartOf(*space, Section::kHeader);
    const std::string end = StartOf(*space, Section::kEnd);
    const rocksdb::Slice first(start);
    const rocksdb::Slice last(end);
    Check(target->CompactRange(everything, &first, &last));
  } else {
    Check(target->CompactRange(everything, nullptr, nullptr));
  }

  // The manifest has the first and last key of every file that there has been. Without room for
  // more, it is written anew at the next flush, which this deletion of no key brings about.
  const auto limit_manifest = [&](size_t bytes, int growth_percent) {
    Check(target->SetDBOptions({{"max_manifest_file_size", std::to_string(bytes)},
                                {"max_manifest_space_amp_pct", std::to_string(growth_percent)}}));
  };
  limit_manifest(1, 0);
  Check(target->Delete({}, ""));
  Check(target->Flush({}));
  limit_manifest(options_->max_manifest_file_size, options_->max_manifest_space_amp_pct);
}

size_t Storage::SizeOf(SpaceId space) const {
  const std::string start = StartOf(space, Section::kHeader);
  const std::string end = StartOf(space, Section::kEnd);
  const rocksdb::Range range(start, end);
  rocksdb::SizeApproximationOptions options;
  options.include_memtables = true;
  options.files_size_error_margin = 0.1;
  uint64_t bytes = 0;
  const auto source = db();
  source->GetApproximateSizes(options, source->DefaultColumnFamily(), &range, 1, &bytes)
      .PermitUncheckedError();
  return bytes;
}

void Storage::Check(const rocksdb::Status& status) const {
  if (status.ok()) return;
  const bool damaged =
      status.IsCorruption() || status.IsPathNotFound() || (db() == nullptr && !status.IsIOError());
  if (!damaged) throw Error(ErrorKind::kUnavailable, "{}: {}", directory_, status.ToString());
  damage_->Set(status);
  throw Error(ErrorKind::kCorrupt, "{} is damaged: {}", directory_, status.ToString());
}

}  // namespace weir::kv
