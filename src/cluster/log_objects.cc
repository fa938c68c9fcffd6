#include "cluster/log_objects.h"

#include <crc32c/crc32c.h>

#include <algorithm>

#include "base/error.h"
#include "base/executor.h"
#include "base/metrics.h"
#include "base/text.h"
#include "base/units.h"

namespace weir::cluster {
namespace {

using namespace std::chrono_literals;

// A parcel of this size is sent without waiting for the one before it.
constexpr uint64_t kFullBytes = 4_MiB;
constexpr size_t kSenders = 4;
constexpr auto kUploadPatience = 15s;

// Objects lie on shelves of this many, since S3 removes a whole directory in a few requests.
constexpr int64_t kShelfObjects = 64;
constexpr std::string_view kSuffix = ".weirlog";

uint32_t Crc(std::string_view bytes) { return crc32c::Crc32c(bytes.data(), bytes.size()); }

}  // namespace

LogObjects::LogObjects(FileSystem& files, std::string directory, size_t cache_bytes,
                       std::function<void()> on_settled)
    : files_(files),
      directory_(std::move(directory)),
      cache_(cache_bytes),
      on_settled_(std::move(on_settled)) {
  for (size_t count = 0; count < kSenders; ++count) senders_.emplace_back([this] { Work(); });
}

LogObjects::~LogObjects() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
}

void LogObjects::NumberFrom(Version first) {
  const std::scoped_lock lock(mutex_);
  next_ = first;
}

void LogObjects::Checksum(std::vector<log::Entry>& entries) {
  for (log::Entry& entry : entries) {
    if (log::TravelsApart(entry)) entry.position.crc = Crc(entry.payload.view());
  }
}

std::shared_ptr<const Parcel> LogObjects::Add(std::vector<log::Entry>& entries) {
  if (std::ranges::none_of(entries, log::TravelsApart)) return nullptr;
  const std::scoped_lock lock(mutex_);
  if (waiting_.empty() || waiting_.back()->bytes_ >= kFullBytes) {
    waiting_.push_back(std::make_shared<Parcel>(std::exchange(next_, next_ + 1)));
  }
  Parcel& parcel = *waiting_.back();
  for (log::Entry& entry : entries) {
    if (!log::TravelsApart(entry)) continue;
    entry.position.segment = parcel.number_;
    entry.position.start = parcel.bytes_;
    entry.position.size = static_cast<uint32_t>(entry.payload.size());
    parcel.parts_.push_back(entry.payload);
    parcel.bytes_ += entry.payload.size();
  }
  if (CanSend()) changed_.notify_one();
  return waiting_.back();
}

Version LogObjects::next_number() const {
  const std::scoped_lock lock(mutex_);
  return waiting_.empty() ? next_ : waiting_.back()->number_;
}

bool LogObjects::CanSend() const {
  return !waiting_.empty() && (sending_.empty() || waiting_.front()->bytes_ >= kFullBytes);
}

void LogObjects::Settle(Parcel& parcel, std::string failure) {
  if (parcel.state_ != Parcel::State::kPending) return;
  parcel.failure_ = std::move(failure);
  parcel.state_ = parcel.failure_.empty() ? Parcel::State::kStored : Parcel::State::kFailed;
}

void LogObjects::Expire() {
  const auto limit = std::chrono::steady_clock::now() - kUploadPatience;
  const auto expire = [&](const std::shared_ptr<Parcel>& parcel) {
    if (parcel->opened_ > limit) return false;
    Settle(*parcel,
           fmt::format("{} took no object in {} seconds", directory_, kUploadPatience.count()));
    return true;
  };
  const std::scoped_lock lock(mutex_);
  std::erase_if(waiting_, expire);
  sending_.remove_if(expire);
  if (CanSend()) changed_.notify_one();
}

void LogObjects::Work() {
  NameThread("log-objects");
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [this] { return stopping_ || CanSend(); });
    if (stopping_) return;
    const std::shared_ptr<Parcel> parcel = sending_.emplace_back(std::move(waiting_.front()));
    waiting_.pop_front();
    if (CanSend()) changed_.notify_one();
    std::string failure;
    lock.unlock();
    try {
      Send(parcel->number_, std::exchange(parcel->parts_, {}));
    } catch (const std::exception& error) {
      failure = error.what();
    }
    lock.lock();
    Settle(*parcel, std::move(failure));
    sending_.remove(parcel);
    on_settled_();
  }
}

void LogObjects::Send(Version number, const std::vector<Buffer>& parts) {
  static const metrics::Durations puts("weir_log_object_put_seconds",
                                       "Writes of the shared log's objects.");
  const metrics::Timer timer(puts);
  std::vector<std::string_view> views;
  views.reserve(parts.size());
  for (const Buffer& part : parts) views.push_back(part.view());
  files_.CreateDirectory(ShelfOf(number));
  const auto file = files_.OpenForWrite(PathOf(number));
  file->WriteAt(0, views);
  file->Sync();
  files_.SyncDirectory(ShelfOf(number));
}

Buffer LogObjects::Read(const log::Position& position) {
  if (position.size == 0) return {};
  const std::string path = PathOf(position.segment);
  const Buffer object = cache_.Get(position.segment, [&] {
    static const metrics::Durations gets("weir_log_object_get_seconds",
                                         "Reads of the shared log's objects.");
    const metrics::Timer timer(gets);
    return Buffer(ReadFile(files_, path));
  });
  const std::string_view payload =
      object.view().substr(std::min<uint64_t>(position.start, object.size()), position.size);
  if (payload.size() != position.size || Crc(payload) != position.crc) {
    throw Error(ErrorKind::kCorrupt,
                "the log is damaged in {} at byte {}: a record fails its checksum", path,
                position.start);
  }
  // A copy, or whoever keeps a small payload would keep its whole object, and count too little.
  return payload.size() * 2 > object.size() ? object.Slice(payload) : Buffer(std::string(payload));
}

void LogObjects::Remove(const std::function<bool(Version)>& is_spent,
                        const std::set<Version>& keep) {
  for (const std::string& name : files_.List(directory_)) {
    const std::optional<int64_t> shelf = ParseInteger(name);
    if (!shelf) continue;
    const Version first(*shelf);
    const Version end = first + kShelfObjects;
    if (!is_spent(first)) continue;
    if (is_spent(end - 1) && keep.lower_bound(first) == keep.lower_bound(end)) {
      files_.Remove(ShelfOf(first));
      continue;
    }
    for (const std::string& object : files_.List(ShelfOf(first))) {
      const auto place = ParseInteger(std::string_view(object).substr(0, object.find('.')));
      if (!place || !is_spent(first + *place) || keep.contains(first + *place)) continue;
      files_.Remove(PathOf(first + *place));
    }
  }
}

std::string LogObjects::ShelfOf(Version number) const {
  return fmt::format("{}/{}", directory_, number - (number.value() % kShelfObjects));
}

std::string LogObjects::PathOf(Version number) const {
  return fmt::format("{}/{}{}", ShelfOf(number), number.value() % kShelfObjects, kSuffix);
}

}  // namespace weir::cluster
