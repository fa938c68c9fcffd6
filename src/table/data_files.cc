#include "table/data_files.h"

#include <arrow/record_batch.h>

#include <atomic>
#include <optional>

#include "base/logging.h"
#include "base/units.h"
#include "base/uuid.h"
#include "iceberg/parquet_writer.h"
#include "table/batches.h"

namespace weir::table {
namespace {

constexpr int64_t kTargetFileBytes = 128_MiB;

// How much is read from files before it is grouped by partition and written.
constexpr size_t kWindowBytes = 16_MiB;

}  // namespace

struct DataFiles::Claim {
  Claim(FileSystem& in, iceberg::DataFile claimed, bool keep)
      : files(in), file(std::move(claimed)), kept(keep) {}

  ~Claim() {
    try {
      if (!kept) files.Remove(ToPath(file.location));
    } catch (const Error& error) {
      LogWarning("{}", error.what());
    }
  }

  FileSystem& files;
  iceberg::DataFile file;
  std::atomic<bool> kept;
};

class DataFiles::Writer {
 public:
  Writer(DataFiles& owner, const codec::Layout& layout) : owner_(owner), layout_(layout) {}

  void Add(const Source& source) {
    const BatchStream next = ReadVisible(source, layout_);
    while (const Batch rows = next()) {
      AddToWindow(rows);
      const bool copied = source.file || source.hidden || source.layout.schema != layout_.schema;
      if (copied) window_bytes_ += SizeOf(*rows);
      if (window_bytes_ >= kWindowBytes) WriteWindow();
    }
  }

  std::vector<Piece> Finish() {
    WriteWindow();
    FinishFile();
    return std::move(pieces_);
  }

 private:
  // Some rows of a batch, or with no indexes, all.
  struct Selection {
    Batch rows;
    std::vector<int32_t> indexes;
  };

  void AddToWindow(const Batch& rows) {
    const auto partitions = Int32Column(*rows, layout_.schema->IndexOf(SystemColumn::kPartition));
    if (std::ranges::adjacent_find(partitions, std::not_equal_to()) == partitions.end()) {
      window_[partitions.front()].push_back({rows});
      return;
    }
    std::map<int32_t, std::vector<int32_t>> indexes;
    for (size_t row = 0; row < partitions.size();) {
      const int32_t partition = partitions[row];
      std::vector<int32_t>& run = indexes[partition];
      for (; row < partitions.size() && partitions[row] == partition; ++row) {
        run.push_back(static_cast<int32_t>(row));
      }
    }
    for (auto& [partition, some] : indexes) window_[partition].push_back({rows, std::move(some)});
  }

  void WriteWindow() {
    for (const auto& [partition, selections] : window_) {
      for (const auto& [rows, indexes] : selections) {
        WriteRows(indexes.empty() ? rows : Take(rows, indexes));
      }
    }
    window_.clear();
    window_bytes_ = 0;
  }

  void WriteRows(const Batch& rows) {
    if (!parquet_) {
      owner_.files_.CreateDirectory(ToPath(owner_.directory_));
      claim_ = owner_.MakeClaim({.location = owner_.NewLocation(".parquet")}, false);
      parquet_.emplace(owner_.files_, claim_->file.location, layout_.schema);
    }
    parquet_->Write(rows);
    if (parquet_->size_bytes() >= kTargetFileBytes) FinishFile();
  }

  void FinishFile() {
    if (!parquet_) return;
    claim_->file = parquet_->Finish();
    parquet_.reset();
    pieces_.emplace_back(owner_.files_, layout_, FilePtr(claim_, &claim_->file));
  }

  DataFiles& owner_;
  const codec::Layout& layout_;
  std::map<int32_t, std::vector<Selection>> window_;
  size_t window_bytes_ = 0;
  std::shared_ptr<Claim> claim_;
  std::optional<iceberg::ParquetWriter> parquet_;
  std::vector<Piece> pieces_;
};

DataFiles::DataFiles(FileSystem& files, const std::string& location)
    : files_(files), directory_(location + "/data") {}

std::string DataFiles::NewLocation(std::string_view suffix) const {
  return fmt::format("{}/{}{}", directory_, Uuid::Random().ToString(), suffix);
}

std::vector<Piece> DataFiles::Write(const std::vector<Source>& sources,
                                    const codec::Layout& layout) {
  Writer writer(*this, layout);
  for (const Source& source : sources) writer.Add(source);
  return writer.Finish();
}

void DataFiles::Keep(const iceberg::DataFile& file) {
  const std::scoped_lock lock(mutex_);
  const auto claim = claims_.at(file.location).lock();
  WEIR_ASSERT(claim);
  claim->kept = true;
}

FilePtr DataFiles::Adopt(iceberg::DataFile file) {
  const auto claim = MakeClaim(std::move(file), true);
  return {claim, &claim->file};
}

std::set<std::string> DataFiles::InUse() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(claims_, [](const auto& claim) { return claim.second.expired(); });
  std::set<std::string> locations;
  for (const auto& [location, claim] : claims_) locations.insert(location);
  return locations;
}

std::shared_ptr<DataFiles::Claim> DataFiles::MakeClaim(iceberg::DataFile file, bool kept) {
  auto claim = std::make_shared<Claim>(files_, std::move(file), kept);
  const std::scoped_lock lock(mutex_);
  claims_[claim->file.location] = claim;
  return claim;
}

}  // namespace weir::table
