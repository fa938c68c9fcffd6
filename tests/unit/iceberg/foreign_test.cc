// The files that other engines write: manifests of any layout, and deletion vectors.
#include <gmock/gmock.h>
#include <zlib.h>

#include <random>

#include "base/bytes.h"
#include "base/error.h"
#include "iceberg/avro_types.h"
#include "iceberg/foreign/avro_schema.h"
#include "iceberg/foreign/deletion_vector.h"
#include "iceberg/foreign/manifest.h"
#include "iceberg/single_value.h"
#include "iceberg/table_change.h"
#include "support/sim_file_system.h"

namespace weir::iceberg {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

// Fields in an order of its own, one that no specification has, and nulls as a union's last branch.
std::string UnusualManifest() {
  using namespace avro_types;
  const std::string partition = Record("p", {Required(1000, "n", R"(["int","null"])")});
  const std::string file = Record(
      "f", {Required(9000, "extra", R"({"type":"map","values":["null","double"]})"),
            Required(103, "rows", kAvroLong), Required(102, "partition", partition),
            Required(100, "path", kAvroString), Optional(125, "lower", MapById(126, kAvroBytes))});
  AvroWriter out;
  for (const int64_t rows : {3, 4}) {
    out.Array(1, [&] {
      out.Bytes("key");
      out.NotNull();
      out.Fixed(StoreNumber(0.5));
    });
    for (const int64_t number : {rows, /*branch=*/int64_t{0}, -rows}) out.Long(number);
    out.Bytes(fmt::format("file:///t/{}", rows));
    out.NotNull();
    // One item in a block that gives its size, for field 1.
    for (const int64_t number : {-1, 3, 1}) out.Long(number);
    out.Bytes("b");
    out.Long(0);
    out.Long(static_cast<int>(EntryStatus::kAdded));
  }
  return WriteAvroFile(Record("e", {Required(2, "file", file), Required(0, "status", kAvroInt)}),
                       {}, 2, out);
}

std::vector<ForeignEntry> ReadBytesAsManifest(const std::string& bytes) {
  test::SimFileSystem files;
  WriteFile(files, "/m", bytes);
  return ReadForeignManifest(
      files,
      {.location = "file:///m", .sequence_number = 7, .added_snapshot_id = 8, .first_row_id = 100});
}

TEST(ForeignManifest, IsReadByFieldIdWithWhatItsEntriesInherit) {
  const std::vector<ForeignEntry> entries = ReadBytesAsManifest(UnusualManifest());
  ASSERT_EQ(entries.size(), 2);
  const ForeignEntry& last = entries.back();
  EXPECT_EQ(last.file.location, "file:///t/4");
  EXPECT_EQ(last.partition.SingleValue(0), StoreNumber(int32_t{-4}));
  EXPECT_EQ(last.file.StatsOf(FieldId(1))->lower_bound, "b");
  EXPECT_EQ(std::tuple(last.sequence_number, last.snapshot_id, last.first_row_id),
            std::tuple(7, 8, 103));
}

TEST(ForeignManifest, KeepsItsEntriesWhenWrittenAgain) {
  const TableChange creation =
      CreationOf(nlohmann::json::parse(R"({"schema":{"type":"struct","fields":[
        {"id":1,"name":"n","type":"int","required":false}]}})"),
                 Uuid::Random(), "file:///t");
  test::SimFileSystem files;
  const ListedManifest listed = WriteForeignManifest(
      files, "file:///again", Apply(creation, nullptr, "", {}).value(),
      {.id = 9, .sequence_number = 10}, ReadBytesAsManifest(UnusualManifest()));
  EXPECT_EQ(listed.min_sequence_number, 7);
  EXPECT_EQ(listed.partitions->at(0).lower_bound, StoreNumber(int32_t{-4}));
  EXPECT_EQ(listed.partitions->at(0).upper_bound, StoreNumber(int32_t{-3}));

  const ForeignEntry last = ReadForeignManifest(files, listed).at(1);
  EXPECT_EQ(std::tuple(last.sequence_number, last.snapshot_id, last.first_row_id),
            std::tuple(7, 8, 103));
  EXPECT_EQ(last.file.StatsOf(FieldId(1))->value_count, ForeignEntry::kUnknown);
}

TEST(ForeignManifest, WithAnyByteChangedIsReadOrCalledDamaged) {
  const std::string whole = UnusualManifest();
  std::mt19937 random(1);
  int refused = 0;
  for (size_t at = 0; at < whole.size(); ++at) {
    std::string bytes = whole;
    bytes[at] = static_cast<char>(random());
    try {
      ReadBytesAsManifest(bytes);
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::kCorrupt) << "byte " << at;
      ++refused;
    }
  }
  EXPECT_GT(refused, std::ssize(whole) / 2);
}

TEST(AvroSchema, RefusesTypesThatCouldTakeForeverToRead) {
  const auto refusal = [](const std::string& schema, const char* cause) {
    EXPECT_THAT([&] { AvroNode::Parse(schema); }, ThrowsMessage<Error>(HasSubstr(cause)));
  };
  refusal(R"({"type":"array","items":"null"})", "array of nothing");
  refusal(R"({"type":"record","name":"r","fields":[{"name":"again","type":"r"}]})", "not defined");
  refusal(std::string(10'000, '[') + std::string(10'000, ']'), "too deeply");
}

// One container of runs, each a start and how many follow it.
std::string VectorOfRuns(const std::vector<std::pair<uint16_t, uint16_t>>& runs) {
  std::string body = "\xD1\xD3\x39\x64" + StoreNumber(uint64_t{1}) + StoreNumber(uint32_t{0}) +
                     StoreNumber(uint32_t{12347}) + "\x01" + StoreNumber(uint32_t{0}) +
                     StoreNumber(static_cast<uint16_t>(runs.size()));
  for (const auto& [start, more] : runs) body += StoreNumber(start) + StoreNumber(more);
  std::string blob;
  ByteWriter out(blob);
  out.Fixed<uint32_t>(body.size());
  out.Bytes(body);
  out.Fixed<uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size()));
  return blob;
}

TEST(DeletionVector, GivesOnlyRisingPositionsOfItsFile) {
  const std::string blob = VectorOfRuns({{1, 2}, {8, 0}});
  EXPECT_THAT(ParseDeletionVector(blob, 9), ElementsAre(1, 2, 3, 8));
  EXPECT_THROW(ParseDeletionVector(blob, 8), Error);
  EXPECT_THROW(ParseDeletionVector(VectorOfRuns({{1, 2}, {3, 0}}), 9), Error);
  for (size_t size = 0; size < blob.size(); ++size) {
    EXPECT_THROW(ParseDeletionVector(blob.substr(0, size), 9), Error);
  }
}

}  // namespace
}  // namespace weir::iceberg
