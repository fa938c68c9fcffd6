#include <gmock/gmock.h>

#include <cstdlib>
#include <future>
#include <limits>

#include "base/bytes.h"
#include "base/executor.h"
#include "base/memory_budget.h"
#include "base/posix_file_system.h"
#include "base/text.h"
#include "base/uuid.h"
#include "support/errors.h"

namespace weir {
namespace {

using test::Fails;
using testing::ElementsAre;

TEST(Bytes, AreBigEndianAndBase128) {
  std::string bytes;
  ByteWriter out(bytes);
  out.Fixed<int16_t>(-2);
  out.Varint(300);
  out.ZigZag(-3);
  EXPECT_EQ(bytes, "\xff\xfe\xac\x02\x05");
}

TEST(Base64, IsReadOnlyInTheFormInWhichItIsWritten) {
  EXPECT_EQ(ToBase64("\xfb\xff"), "+/8=");
  EXPECT_EQ(FromBase64("+/8="), "\xfb\xff");
  EXPECT_EQ(FromBase64(""), "");
  for (const char* text :
       {"+/8", "-_8=", "+/9=", "+/8= ", "+/8==", "=", "a", "-123", "\xff\xff=="}) {
    EXPECT_EQ(FromBase64(text), std::nullopt) << text;
  }
}

TEST(Bytes, CarryTheExtremes) {
  for (const int64_t value :
       {std::numeric_limits<int64_t>::min(), int64_t{0}, std::numeric_limits<int64_t>::max()}) {
    std::string bytes;
    ByteWriter(bytes).ZigZag(value);
    EXPECT_EQ(ByteReader(bytes).ZigZag(), value);
  }
}

TEST(Bytes, RefuseToReadPastTheEnd) {
  EXPECT_THAT([] { ByteReader("\x05xy").Sized(); }, Fails(ErrorKind::kInvalid, "only 2 remain"));
  EXPECT_THAT([] { ByteReader(std::string(11, '\x80')).Varint(); },
              Fails(ErrorKind::kInvalid, "longer than 10 bytes"));
}

TEST(MemoryBudget, GrantsInTheOrderAsked) {
  MemoryBudget budget(10);
  std::vector<Reservation> granted;
  Reservation first = budget.Reserve(8);
  for (const size_t bytes : {5, 1}) {
    budget.Reserve(bytes, [&](Reservation memory) { granted.push_back(std::move(memory)); });
  }
  EXPECT_TRUE(granted.empty());
  EXPECT_FALSE(budget.TryReserve(1));

  first = {};
  ASSERT_EQ(granted.size(), 2);
  EXPECT_EQ(granted[0].bytes(), 5);
  EXPECT_EQ(budget.used_bytes(), 6);
}

TEST(MemoryBudget, GrantsMoreThanTheLimitOnlyAlone) {
  MemoryBudget budget(10);
  Reservation small = budget.Reserve(1);
  EXPECT_FALSE(budget.TryReserve(50));
  small = {};
  EXPECT_TRUE(budget.TryReserve(50));
  EXPECT_EQ(budget.used_bytes(), 0);
}

TEST(ThreadPool, RunsWhatRemainsAndSurvivesAThrow) {
  std::vector<int> ran;
  {
    ThreadPool pool("test", 1);
    pool.Post([] { throw std::runtime_error("expected in this test"); });
    for (int task = 0; task < 3; ++task) pool.Post([&ran, task] { ran.push_back(task); });
  }
  EXPECT_THAT(ran, ElementsAre(0, 1, 2));
}

TEST(PeriodicTask, RunsWhenWoken) {
  std::promise<int> ran;
  PeriodicTask task("test", std::chrono::hours(1), [&] { ran.set_value(7); });
  task.Wake();
  EXPECT_EQ(ran.get_future().get(), 7);
}

TEST(Uuid, ReadsWhatItWrites) {
  const Uuid uuid = Uuid::Random();
  EXPECT_EQ(Uuid::Parse(uuid.ToString()), uuid);
  EXPECT_EQ(uuid.ToString()[14], '4');
  EXPECT_THAT([] { Uuid::Parse(std::string(36, 'a')); }, Fails(ErrorKind::kInvalid, "not a UUID"));
}

TEST(Text, EscapesParsesAndFormats) {
  EXPECT_EQ(EscapeControls("a\n\x1bé"), "a\\x0a\\x1bé");
  EXPECT_EQ(FoldCase("AbÉ"), "abÉ");
  EXPECT_EQ(ParseInteger("-12"), -12);
  EXPECT_EQ(ParseInteger("12 "), std::nullopt);
  EXPECT_EQ(FormatBytes(1536), "1.5 KiB");
}

TEST(PosixFileSystem, WritesReadsAndNamesWhatIsMissing) {
  std::string root = testing::TempDir() + "weir-XXXXXX";
  ASSERT_NE(mkdtemp(root.data()), nullptr);
  PosixFileSystem files;
  files.CreateDirectory(root + "/a/b");
  ReplaceFile(files, root + "/a/file", "longer");
  ReplaceFile(files, root + "/a/file", "new");
  EXPECT_EQ(ReadFile(files, root + "/a/file"), "new");
  EXPECT_THAT(files.List(root + "/a"), ElementsAre("b", "file"));

  // More parts than one system call takes.
  const std::vector<std::string_view> parts(3000, "xy");
  files.OpenForWrite(root + "/parts")->WriteAt(1, parts);
  EXPECT_EQ(files.OpenForRead(root + "/parts")->Size(), 6001);

  files.Remove(root);
  EXPECT_THAT([&] { files.OpenForRead(root + "/a/file"); }, Fails(ErrorKind::kNotFound, "/a/file"));
}

}  // namespace
}  // namespace weir
