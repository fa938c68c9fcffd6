#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "catalog/postgres_catalog.h"
#include "support/errors.h"

namespace weir::catalog {
namespace {

TEST(PostgresUrl, LosesItsPasswordsAndNothingElse) {
  for (const auto& [given, shown] : std::map<std::string, std::string>{
           {"postgresql://me:secret@db:5433/weir", "postgresql://me@db:5433/weir"},
           {"postgres://db/a%20b?password=secret&sslpassword=secret&sslmode=require",
            "postgresql://db/a%20b?sslmode=require"},
           {"postgresql://a:1,b:2/weir", "postgresql:///weir?host=a,b&port=1,2"},
           {"postgresql://me:secret@[::1]/weir", "postgresql://me@/weir?host=%3A%3A1"}}) {
    EXPECT_EQ(WithoutSecrets(given), shown);
    EXPECT_EQ(WithoutSecrets(shown), shown);
  }
}

TEST(PostgresUrl, IsRefusedIfPartOfAPasswordCouldShow) {
  for (const char* url : {"postgresql://me:a@b@db/weir", "postgresql://me:a/b@db/weir",
                          "postgresql://me:a%b@db/weir", "password=secret", "mysql://me:a@db"}) {
    EXPECT_THAT([&] { WithoutSecrets(url); }, test::Fails(ErrorKind::kInvalid, "percent-encoded"));
  }
}

}  // namespace
}  // namespace weir::catalog
