#include "net/address.h"

#include <gtest/gtest.h>

#include "support/errors.h"

namespace weir::net {
namespace {

TEST(Address, ReadsWhatItWrites) {
  for (const char* text : {"127.0.0.1:9092", "localhost:0", "[::1]:65535"}) {
    EXPECT_EQ(Address::Parse(text).ToString(), text);
  }
  const Address address = Address::Parse("[::1]:5433");
  EXPECT_EQ(address.host, "::1");
  EXPECT_EQ(address.port, 5433);
}

TEST(Address, SaysWhatIsWrong) {
  for (const char* text : {"", "9092", ":9092", "::1:9092", "[::1]", "[]:1", "http://a:1"}) {
    EXPECT_THAT([&] { Address::Parse(text); }, test::Fails(ErrorKind::kInvalid, "HOST:PORT"))
        << text;
  }
  for (const char* text : {"a:", "a:65536", "a:-1", "a:80x"}) {
    EXPECT_THAT([&] { Address::Parse(text); }, test::Fails(ErrorKind::kInvalid, "0 to 65535"))
        << text;
  }
}

}  // namespace
}  // namespace weir::net
