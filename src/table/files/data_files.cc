#include "table/files/data_files.h"

#include <algorithm>
#include <atomic>

#include "base/logging.h"
#include "base/uuid.h"
#include "table/files/file_writers.h"

namespace weir::table {
namespace {

FileTraits TraitsOf(const Arrangement& arrangement, const codec::Layout& layout,
                    const iceberg::PartitionSpecs& specs, Ordering ordering) {
  return {.layout = layout,
          .spec_id = specs.current_id,
          .spec = std::make_shared<const iceberg::PartitionSpec>(specs.current()),
          .bloom_columns = arrangement.BloomColumns(*layout.schema, ordering),
          .label = arrangement.Label(*layout.schema, ordering)};
}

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

DataFiles::DataFiles(FileSystem& files, const std::string& location, Arrangement arrangement)
    : files_(files),
      directory_(location + "/data"),
      arrangement_(std::make_shared<const Arrangement>(std::move(arrangement))) {}

std::shared_ptr<const Arrangement> DataFiles::arrangement() const {
  const std::scoped_lock lock(mutex_);
  return arrangement_;
}

void DataFiles::Rearrange(Arrangement arrangement) {
  const std::scoped_lock lock(mutex_);
  if (arrangement == *arrangement_) return;
  arrangement_ = std::make_shared<const Arrangement>(std::move(arrangement));
}

std::string DataFiles::NewLocation(std::string_view suffix) const {
  return fmt::format("{}/{}{}", directory_, Uuid::Random().ToString(), suffix);
}

std::vector<Piece> DataFiles::Write(const std::vector<Source>& sources, const codec::Layout& layout,
                                    const WriteOptions& options) {
  const auto arranged = arrangement();
  const auto specs = options.specs ? *options.specs : arranged->SpecsFor(*layout.schema);

  // In the order in which partitions are written, so that an open file goes on with the next
  // source.
  std::map<iceberg::PartitionTuple, std::vector<const Source*>> partitions;
  std::vector<const Source*> others;
  for (const Source& source : sources) {
    const bool placed = source.file && source.file->spec_id == specs.current_id;
    (placed ? partitions[source.file->partition] : others).push_back(&source);
  }
  if (options.ordering != Ordering::kAsTheyCame && others.empty()) {
    FileSeries series(*this, TraitsOf(*arranged, layout, specs, options.ordering), options.pace);
    for (const auto& [partition, some] : partitions) {
      WriteInOrder(files_, some, *arranged, options, series);
    }
    return series.Finish();
  }

  std::vector<const Source*> all;
  for (const auto& [partition, some] : partitions) all.insert(all.end(), some.begin(), some.end());
  all.insert(all.end(), others.begin(), others.end());
  if (specs.current().empty()) std::ranges::sort(all);
  FileSeries series(*this, TraitsOf(*arranged, layout, specs, Ordering::kAsTheyCame), options.pace);
  WriteByPartition(all, options, series);
  return series.Finish();
}

std::shared_ptr<iceberg::DataFile> DataFiles::Reserve(std::string_view suffix) {
  files_.CreateDirectory(ToPath(directory_));
  return MakeClaim({.location = NewLocation(suffix)}, false);
}

void DataFiles::Keep(const iceberg::DataFile& file) {
  const std::scoped_lock lock(mutex_);
  const auto claim = claims_.at(file.location).lock();
  WEIR_ASSERT(claim);
  claim->kept = true;
}

FilePtr DataFiles::Adopt(iceberg::DataFile file) { return MakeClaim(std::move(file), true); }

std::set<std::string> DataFiles::InUse() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(claims_, [](const auto& claim) { return claim.second.expired(); });
  std::set<std::string> locations;
  for (const auto& [location, claim] : claims_) locations.insert(location);
  return locations;
}

std::shared_ptr<iceberg::DataFile> DataFiles::MakeClaim(iceberg::DataFile file, bool kept) {
  const std::scoped_lock lock(mutex_);
  std::weak_ptr<Claim>& known = claims_[file.location];
  std::shared_ptr<Claim> claim = known.lock();
  if (claim == nullptr) known = claim = std::make_shared<Claim>(files_, std::move(file), kept);
  return {claim, &claim->file};
}

}  // namespace weir::table
