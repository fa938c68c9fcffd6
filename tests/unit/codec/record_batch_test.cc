#include "codec/record_batch.h"

#include <crc32c/crc32c.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <lz4frame.h>
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include <random>

#include "base/bytes.h"
#include "base/units.h"

namespace weir::codec {
namespace {

using namespace std::string_literals;

// Mends the length and the CRC of a batch that a test has edited.
std::string Seal(std::string wire) {
  StoreBigEndian(wire.data() + 8, static_cast<int32_t>(wire.size() - 12));
  StoreBigEndian(wire.data() + 17, crc32c::Crc32c(wire.data() + 21, wire.size() - 21));
  return wire;
}

std::string Build(const std::vector<Record>& records) {
  RecordBatchBuilder builder;
  for (const Record& record : records) builder.Add(record);
  return std::move(builder).Finish();
}

std::optional<BatchFault> FaultOf(const std::string& wire, size_t limit = 1_MiB) {
  try {
    RecordBatch::Parse(Buffer(wire), limit).RequireNoGaps();
    return std::nullopt;
  } catch (const BatchError& error) {
    return error.fault();
  }
}

std::string Gzip(std::string plain) {
  z_stream stream{};
  deflateInit2(&stream, 6, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  std::string out(deflateBound(&stream, plain.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_in = plain.size();
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = out.size();
  deflate(&stream, Z_FINISH);
  out.resize(stream.total_out);
  deflateEnd(&stream);
  return out;
}

std::string Snappy(const std::string& plain) {
  std::string out;
  snappy::Compress(plain.data(), plain.size(), &out);
  return out;
}

std::string JavaSnappy(const std::string& plain) {
  std::string out = "\x82SNAPPY\0\0\0\0\1\0\0\0\1"s;
  for (size_t at = 0; at < plain.size(); at += 32_KiB) {
    const std::string block = Snappy(plain.substr(at, 32_KiB));
    ByteWriter(out).Fixed<uint32_t>(block.size());
    out += block;
  }
  return out;
}

std::string Lz4(const std::string& plain) {
  std::string out(LZ4F_compressFrameBound(plain.size(), nullptr), '\0');
  out.resize(LZ4F_compressFrame(out.data(), out.size(), plain.data(), plain.size(), nullptr));
  return out;
}

std::string Zstd(const std::string& plain, bool states_size) {
  std::string out(ZSTD_compressBound(plain.size()), '\0');
  ZSTD_CCtx* context = ZSTD_createCCtx();
  ZSTD_CCtx_setParameter(context, ZSTD_c_contentSizeFlag, states_size ? 1 : 0);
  out.resize(ZSTD_compress2(context, out.data(), out.size(), plain.data(), plain.size()));
  ZSTD_freeCCtx(context);
  return out;
}

// The same batch in each form that a client sends.
std::vector<std::string> Compressed(const std::string& wire) {
  const std::string plain = wire.substr(kBatchHeaderBytes);
  std::vector<std::string> forms;
  const auto add = [&](Compression compression, const std::string& body) {
    std::string form = wire.substr(0, kBatchHeaderBytes) + body;
    form[22] = static_cast<char>(compression);
    forms.push_back(Seal(form));
  };
  add(Compression::kGzip, Gzip(plain));
  add(Compression::kGzip, Gzip(plain.substr(0, 9)) + Gzip(plain.substr(9)));
  add(Compression::kSnappy, Snappy(plain));
  add(Compression::kSnappy, JavaSnappy(plain));
  add(Compression::kLz4, Lz4(plain));
  add(Compression::kZstd, Zstd(plain, true));
  add(Compression::kZstd, Zstd(plain, false));
  return forms;
}

TEST(RecordBatch, IsWrittenInKafkasLayout) {
  RecordBatchBuilder builder(Offset(5));
  builder.Add({.timestamp_ms = 2, .key = "k", .value = "vv", .headers = {{"h", std::nullopt}}});
  const std::string wire = std::move(builder).Finish();
  EXPECT_EQ(wire.substr(0, 17), "\0\0\0\0\0\0\0\5\0\0\0\x3e\0\0\0\0\2"s);
  EXPECT_EQ(wire.substr(21), "\0\0\0\0\0\0\0\0\0\0\0\0\0\2\0\0\0\0\0\0\0\2"s +
                                 std::string(14, '\xff') + "\0\0\0\1\x18\0\0\0\2k\4vv\2\2h\1"s);
  EXPECT_EQ(wire, Seal(wire));
}

TEST(RecordBatch, ReadsBackWhatWasBuilt) {
  const std::string large(70'000, 'x');
  const RecordBatch batch = RecordBatch::Parse(
      Buffer(Build({{.timestamp_ms = 900, .key = "", .headers = {{"é", ""}, {"é", std::nullopt}}},
                    {.offset_delta = 64, .timestamp_ms = -1, .value = large}})),
      1_MiB);
  EXPECT_EQ(batch.header().max_timestamp_ms, 900);
  RecordReader reader(batch);
  const Record* record = reader.Next();
  EXPECT_EQ(record->key, "");
  EXPECT_EQ(record->value, std::nullopt);
  ASSERT_EQ(record->headers.size(), 2U);
  EXPECT_EQ(record->headers[0].value, "");
  EXPECT_EQ(record->headers[1].value, std::nullopt);
  record = reader.Next();
  EXPECT_EQ(record->offset_delta, 64);
  EXPECT_EQ(record->timestamp_ms, -1);
  EXPECT_EQ(record->value, large);
  EXPECT_TRUE(record->headers.empty());
  EXPECT_EQ(reader.Next(), nullptr);
}

TEST(RecordBatch, GivesTheBatchsTimeUnderLogAppendTime) {
  std::string wire = Build({{.timestamp_ms = 1}, {.offset_delta = 1, .timestamp_ms = 8}});
  wire[22] = 0x08;
  const RecordBatch batch = RecordBatch::Parse(Buffer(Seal(wire)), 1_MiB);
  EXPECT_EQ(RecordReader(batch).Next()->timestamp_ms, 8);
}

TEST(RecordBatch, KeepsItsCrcWhenPlaced) {
  std::string wire = Build({{.value = "v"}});
  PlaceBatch(wire, Offset(41), 9);
  EXPECT_EQ(RecordBatch::Parse(Buffer(wire), 1_MiB).header().base_offset, Offset(41));
  EXPECT_EQ(LoadBigEndian<int32_t>(wire.data() + 12), 9);
}

TEST(RecordBatch, DecompressesUpToTheLimitAndNoFurther) {
  const std::string wire = Build({{.value = std::string(300'000, 'a')}});
  const std::string plain = wire.substr(kBatchHeaderBytes);
  EXPECT_EQ(FaultOf(wire, plain.size() - 1), BatchFault::kTooLarge);
  for (const std::string& form : Compressed(wire)) {
    EXPECT_TRUE(RecordBatch::Parse(Buffer(form), plain.size()).records().view() == plain);
    EXPECT_EQ(FaultOf(form, plain.size() - 1), BatchFault::kTooLarge) << int{form[22]};
    EXPECT_EQ(FaultOf(Seal(form.substr(0, form.size() - 3))), BatchFault::kCorrupt)
        << int{form[22]};
  }
}

TEST(RecordBatch, NamesEachFault) {
  const std::string good = Build({{.value = "v"}});
  const auto with = [&](size_t at, char byte) {
    std::string wire = good;
    wire[at] = byte;
    return wire;
  };
  EXPECT_EQ(FaultOf(good), std::nullopt);
  EXPECT_EQ(FaultOf(""), BatchFault::kCorrupt);
  EXPECT_EQ(FaultOf(good + "x"), BatchFault::kCorrupt);
  EXPECT_EQ(FaultOf(with(good.size() - 2, 'w')), BatchFault::kCorrupt);
  EXPECT_EQ(FaultOf(with(16, 1).substr(0, 30)), BatchFault::kOldFormat);
  EXPECT_EQ(FaultOf(Seal(with(22, 5))), BatchFault::kUnknownCompression);
  EXPECT_EQ(FaultOf(Seal(with(60, 2))), BatchFault::kRecord);                 // The count.
  EXPECT_EQ(FaultOf(Seal(with(good.size() - 1, 126))), BatchFault::kRecord);  // 63 headers.
  EXPECT_EQ(FaultOf(Build({{.headers = {{"\xff", "v"}}}})), BatchFault::kRecord);
  EXPECT_EQ(FaultOf(Build({{.timestamp_ms = 253'402'300'799'999}})), std::nullopt);
  EXPECT_EQ(FaultOf(Build({{.timestamp_ms = 253'402'300'800'000}})), BatchFault::kTimestamp);
  EXPECT_EQ(FaultOf(Build({{.timestamp_ms = -62'135'596'800'001}})), BatchFault::kTimestamp);
}

TEST(RecordBatch, MayHaveGapsUnlessProduced) {
  for (const std::string& wire :
       {Build({{}, {.offset_delta = 2}}), RecordBatchBuilder().Finish(9)}) {
    EXPECT_NO_THROW(RecordBatch::Parse(Buffer(wire), 1_MiB));
    EXPECT_EQ(FaultOf(wire), BatchFault::kRecord);
  }
}

TEST(RecordBatch, IsEitherRefusedOrReadableWhateverItsBytes) {
  const std::string good = Build({{.key = "key", .value = "value", .headers = {{"a", "b"}}},
                                  {.offset_delta = 1, .value = std::string(200, 'v')}});
  std::vector<std::string> forms = Compressed(good);
  forms.push_back(good);
  int refused = 0;
  for (int round = 0; round < 4000; ++round) {
    std::mt19937 random(round);
    std::string wire = forms[round % forms.size()];
    wire[21 + (random() % (wire.size() - 21))] = static_cast<char>(random());
    wire = Seal(wire);
    if (FaultOf(wire)) {
      ++refused;
      continue;
    }
    const RecordBatch batch = RecordBatch::Parse(Buffer(wire), 1_MiB);
    int count = 0;
    for (RecordReader reader(batch); reader.Next() != nullptr;) ++count;
    ASSERT_EQ(count, batch.header().record_count);
  }
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace weir::codec
