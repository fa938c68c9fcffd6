#include "objects/object_file_system.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "objects/object_writer.h"
#include "support/errors.h"
#include "support/sim_file_system.h"

namespace weir::objects {
namespace {

using test::Fails;
using testing::ElementsAre;
using testing::IsEmpty;

// Notes the size of each read and each part. Listings are tested against a real server.
class MemoryStore final : public ObjectStore {
 public:
  Range Get(const std::string& path, uint64_t position, uint64_t size) override {
    if (!objects.contains(path)) throw Error(ErrorKind::kNotFound, "no {}", path);
    const Buffer bytes(objects[path].substr(position, size));
    blocks_read.push_back(size / kBlockBytes);
    return {bytes, objects[path].size()};
  }
  std::optional<uint64_t> SizeOf(const std::string& path) override {
    return objects.contains(path) ? std::optional(objects[path].size()) : std::nullopt;
  }
  void Put(const std::string& path, std::string_view bytes) override { objects[path] = bytes; }
  Upload StartUpload(const std::string& path) override { return {path, path}; }
  void AddPart(Upload& upload, std::string_view bytes) override {
    uploads[upload.id] += bytes;
    upload.size += bytes.size();
    part_sizes.push_back(bytes.size());
  }
  void Complete(const Upload& upload) override {
    objects[upload.path] = uploads.extract(upload.id).mapped();
  }
  void Abort(const Upload& upload) override { uploads.erase(upload.id); }
  void List(const std::string&, Depth, const PageVisitor&) override { FAIL(); }
  void Delete(std::span<const std::string> paths) override {
    for (const std::string& path : paths) objects.erase(path);
  }

  std::map<std::string, std::string> objects;
  std::map<std::string, std::string> uploads;
  std::vector<uint64_t> blocks_read;
  std::vector<size_t> part_sizes;
};

std::string Noise(size_t size) {
  std::mt19937_64 random(size);
  std::vector<uint64_t> words((size / 8) + 1);
  std::ranges::generate(words, random);
  return {reinterpret_cast<const char*>(words.data()), size};
}

std::string ReadSome(const ReadableFile& file, uint64_t position, size_t size) {
  std::string bytes(size, '\0');
  file.ReadAt(position, bytes);
  return bytes;
}

class Objects : public testing::Test {
 protected:
  const std::string path = "s3://bucket/a.parquet";
  test::SimFileSystem disk;
  MemoryStore store;
  ObjectFileSystem files{disk, store, {"/cache", 64_MiB}};
};

TEST_F(Objects, GiveTheirBytesWhateverTheCacheHolds) {
  std::mt19937_64 random(1);
  for (const size_t limit : {size_t{0}, 100_KiB, 600_KiB, 8_MiB}) {
    for (const size_t size : {size_t{0}, size_t{1}, kBlockBytes, (5 * kBlockBytes) + 1}) {
      ObjectFileSystem some(disk, store, {"/small", limit});
      const std::string& bytes = store.objects[path] = Noise(size);
      const auto file = some.OpenForRead(path);
      ASSERT_EQ(file->Size(), size);
      for (int read = 0; read < 40; ++read) {
        const size_t position = random() % (size + 1);
        const size_t count = (random() % (size - position + 1)) >> (random() % 12);
        ASSERT_TRUE(ReadSome(*file, position, count) == bytes.substr(position, count));
        ASSERT_LE(disk.used_bytes(), limit);
      }
      EXPECT_THAT([&] { ReadSome(*file, size, 1); }, Fails(ErrorKind::kCorrupt, "ends early"));
    }
  }
}

TEST_F(Objects, AreReadInRequestsThatGrowOnlyInAScan) {
  store.objects[path] = Noise(64 * kBlockBytes);
  const auto file = files.OpenForRead(path);
  ReadSome(*file, 60 * kBlockBytes, 10);
  ReadSome(*file, (50 * kBlockBytes) + 1, 2 * kBlockBytes);
  EXPECT_THAT(std::exchange(store.blocks_read, {}), ElementsAre(1, 1, 3));
  for (uint64_t block = 0; block < 50; ++block) ReadSome(*file, block * kBlockBytes, 10);
  EXPECT_THAT(store.blocks_read, ElementsAre(2, 4, 8, 16, 16, 3));
}

TEST_F(Objects, AreCachedFromTheirWritingToTheirRemoval) {
  WriteFile(files, path, "bytes");
  EXPECT_EQ(ReadFile(files, path), "bytes");
  ReplaceFile(files, path, "other bytes");
  EXPECT_EQ(ReadFile(files, path), "other bytes");
  EXPECT_THAT(store.blocks_read, IsEmpty());
  files.Remove(path);
  EXPECT_THAT(disk.List("/cache"), IsEmpty());
  EXPECT_THAT([&] { files.OpenForRead(path); }, Fails(ErrorKind::kNotFound, path));
}

TEST_F(Objects, AreReadOnAFullDisk) {
  disk.SetCapacity(600_KiB);
  store.objects[path] = Noise(2_MiB);
  EXPECT_TRUE(ReadFile(files, path) == store.objects[path]);
}

TEST_F(Objects, ExistOnlyOnceTheyAreWhole) {
  const std::string bytes = Noise((2 * kPartBytes) + 5);
  auto file = files.OpenForWrite(path);
  file->WriteAt(0, bytes);
  EXPECT_THAT([&] { file->WriteAt(0, "x"); }, Fails(ErrorKind::kDenied, "in place"));
  file.reset();
  EXPECT_FALSE(files.Exists(path));
  EXPECT_THAT(store.uploads, IsEmpty());

  store.part_sizes.clear();
  WriteFile(files, path, bytes);
  EXPECT_THAT(store.part_sizes, ElementsAre(kPartBytes, kPartBytes, 5));
  EXPECT_TRUE(store.objects[path] == bytes);
}

}  // namespace
}  // namespace weir::objects
