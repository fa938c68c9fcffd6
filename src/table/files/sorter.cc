#include "table/files/sorter.h"

#include <arrow/array/array_base.h>
#include <arrow/array/concatenate.h>
#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/compression.h>

#include <algorithm>
#include <deque>
#include <ranges>

#include "base/logging.h"
#include "base/unwrap.h"
#include "base/uuid.h"
#include "table/batches.h"

namespace weir::table {
namespace {

// How many runs are merged at once. A merge holds a block of each, its keys, and copies of both.
constexpr size_t kMaxMergedRuns = 64;
constexpr size_t kBlocksInMemory = 2 * kMaxMergedRuns;

// One column at a time, so that only one is in memory twice.
Batch ConcatenateAndRelease(std::vector<Batch> batches) {
  if (batches.size() == 1) return batches.front();
  const std::shared_ptr<arrow::Schema> schema = batches.front()->schema();
  std::vector<arrow::ArrayVector> chunks(schema->num_fields());
  for (Batch& batch : batches) {
    for (int i = 0; i < batch->num_columns(); ++i) chunks[i].push_back(batch->column(i));
    batch = nullptr;
  }
  arrow::ArrayVector columns;
  for (arrow::ArrayVector& column : chunks) {
    columns.push_back(Unwrap(arrow::Concatenate(std::exchange(column, {}))));
  }
  return arrow::RecordBatch::Make(schema, columns.front()->length(), columns);
}

// Sorted runs, as compressed blocks in one file. It is never synced: a crash only leaves garbage.
class SpillFile {
 public:
  SpillFile(FileSystem& files, const SpillOptions& options)
      : files_(files),
        path_(fmt::format("{}/{}", options.directory, Uuid::Random().ToString())),
        on_io_(options.on_io) {
    files.CreateDirectory(options.directory);
    writer_ = files.OpenForWrite(path_);
    encoding_.codec = Unwrap(arrow::util::Codec::Create(arrow::Compression::LZ4_FRAME));
    encoding_.use_threads = decoding_.use_threads = false;
  }
  SpillFile(const SpillFile&) = delete;

  ~SpillFile() {
    try {
      files_.Remove(path_);
    } catch (const Error& error) {
      LogWarning("{}", error.what());
    }
  }

  // The result gives the same batches, for as long as this lives.
  BatchStream Store(const BatchStream& rows) {
    std::deque<Block> blocks;
    while (const Batch batch = rows()) {
      schema_ = batch->schema();
      const auto bytes = Unwrap(arrow::ipc::SerializeRecordBatch(*batch, encoding_));
      writer_->WriteAt(size_, std::string_view(*bytes));
      blocks.push_back({size_, static_cast<size_t>(bytes->size())});
      size_ += blocks.back().size;
      if (on_io_) on_io_(blocks.back().size);
    }
    reader_ = files_.OpenForRead(path_);
    return [this, blocks = std::move(blocks)]() mutable -> Batch {
      if (blocks.empty()) return nullptr;
      const Batch batch = Load(blocks.front());
      blocks.pop_front();
      return batch;
    };
  }

 private:
  struct Block {
    uint64_t position = 0;
    size_t size = 0;
  };

  Batch Load(const Block& block) const {
    const std::shared_ptr<arrow::Buffer> bytes = Unwrap(arrow::AllocateBuffer(block.size));
    reader_->ReadAt(block.position, {bytes->mutable_data_as<char>(), block.size});
    if (on_io_) on_io_(block.size);
    arrow::io::BufferReader input(bytes);
    const arrow::ipc::DictionaryMemo no_dictionaries;
    return Unwrap(arrow::ipc::ReadRecordBatch(schema_, &no_dictionaries, decoding_, &input));
  }

  FileSystem& files_;
  const std::string path_;
  const std::function<void(size_t)> on_io_;
  std::unique_ptr<WritableFile> writer_;
  std::unique_ptr<ReadableFile> reader_;
  uint64_t size_ = 0;
  std::shared_ptr<arrow::Schema> schema_;
  arrow::ipc::IpcWriteOptions encoding_;
  arrow::ipc::IpcReadOptions decoding_;
};

// No row that is yet to be read comes before the least of the last keys of the runs' blocks. So the
// rows up to that key can be sorted together and given out.
class RunMerger {
 public:
  RunMerger(std::vector<BatchStream> runs, const SortKeys& keys, size_t batch_bytes)
      : keys_(&keys), batch_bytes_(batch_bytes) {
    for (BatchStream& run : runs) runs_.push_back({std::move(run)});
  }

  Batch operator()() {
    if (Batch rows = sorted_ ? sorted_() : nullptr) return rows;
    for (Run& run : runs_) Refill(run);
    std::erase_if(runs_, [](const Run& run) { return run.block == nullptr; });
    if (runs_.empty()) return nullptr;
    sorted_ = SortInMemory(TakeLeast(), *keys_, batch_bytes_);
    return sorted_();
  }

 private:
  struct Run {
    BatchStream next;
    Batch block;
    RowKeys keys;
    size_t taken = 0;

    std::string_view last() const { return keys[keys.size() - 1]; }
  };

  void Refill(Run& run) const {
    if (run.taken < run.keys.size()) return;
    run.block = run.next();
    if (run.block != nullptr) run.keys = keys_->Of(*run.block);
    run.taken = 0;
  }

  std::vector<Batch> TakeLeast() {
    const std::string_view bound = std::ranges::min_element(runs_, {}, &Run::last)->last();
    std::vector<Batch> least;
    for (Run& run : runs_) {
      const auto rest = std::views::iota(run.taken, run.keys.size());
      const size_t count =
          std::ranges::partition_point(rest, [&](size_t row) { return run.keys[row] <= bound; }) -
          rest.begin();
      if (count > 0) least.push_back(run.block->Slice(run.taken, count));
      run.taken += count;
    }
    return least;
  }

  const SortKeys* keys_;
  size_t batch_bytes_;
  std::vector<Run> runs_;
  BatchStream sorted_;
};

// Empty at the end.
std::vector<Batch> ReadRun(const BatchStream& rows, size_t memory_bytes, bool& is_last) {
  std::vector<Batch> run;
  for (size_t bytes = 0; bytes < memory_bytes; bytes += SizeOf(*run.back())) {
    Batch batch = rows();
    is_last = batch == nullptr;
    if (is_last) break;
    run.push_back(std::move(batch));
  }
  return run;
}

}  // namespace

BatchStream SortInMemory(std::vector<Batch> batches, const SortKeys& keys, size_t batch_bytes) {
  if (batches.empty()) return StreamOf(nullptr);
  const Batch rows = ConcatenateAndRelease(std::move(batches));
  const size_t batch_count = (SizeOf(*rows) + batch_bytes - 1) / batch_bytes;
  const size_t step = (rows->num_rows() + batch_count - 1) / batch_count;
  return [rows, step, order = keys.Of(*rows).Order(), next = size_t{0}]() mutable -> Batch {
    const auto some = std::span(order).subspan(next, std::min(step, order.size() - next));
    next += some.size();
    return some.empty() ? nullptr : Take(rows, {some.begin(), some.end()});
  };
}

BatchStream SortOnDisk(FileSystem& files, const BatchStream& rows, const SortKeys& keys,
                       const SpillOptions& options) {
  const size_t block_bytes = options.memory_bytes / kBlocksInMemory;
  std::shared_ptr<SpillFile> file;
  std::vector<BatchStream> runs;
  for (bool is_last = false; !is_last;) {
    BatchStream run = SortInMemory(ReadRun(rows, options.memory_bytes, is_last), keys, block_bytes);
    if (is_last && runs.empty()) return run;
    if (file == nullptr) file = std::make_shared<SpillFile>(files, options);
    runs.push_back(file->Store(run));
  }
  while (runs.size() > kMaxMergedRuns) {
    std::vector<BatchStream> some(runs.begin(), runs.begin() + kMaxMergedRuns);
    runs.erase(runs.begin(), runs.begin() + kMaxMergedRuns);
    runs.push_back(file->Store(RunMerger(std::move(some), keys, block_bytes)));
  }
  return
      [file, merger = RunMerger(std::move(runs), keys, block_bytes)]() mutable { return merger(); };
}

}  // namespace weir::table
