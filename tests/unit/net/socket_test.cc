#include "net/socket.h"

#include <gtest/gtest.h>

#include <array>
#include <thread>

#include "base/units.h"
#include "connect.h"

namespace weir::net {
namespace {

using std::chrono::milliseconds;

class SocketTest : public testing::Test {
 protected:
  SocketTest() {
    std::array<int, 2> ends{};
    WEIR_ASSERT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
    near_.emplace(Descriptor(ends[0]));
    far_.emplace(Descriptor(ends[1]));
  }

  std::optional<Socket> near_;
  std::optional<Socket> far_;
};

TEST_F(SocketTest, CarriesMoreThanItsBuffersHoldInOrder) {
  std::string sent;
  for (int i = 0; sent.size() < 2_MiB; ++i) sent += std::to_string(i);
  const std::jthread writer([&] { far_->Write(sent); });
  near_->SetDeadline(std::chrono::minutes(5));
  EXPECT_EQ(near_->Peek().front(), '0');
  std::string received(near_->ReadSome(1));
  near_->Read(sent.size() - 1, received);
  EXPECT_TRUE(received == sent);
}

TEST_F(SocketTest, TakesMemoryOnlyForBytesThatArrive) {
  far_->Write("abc");
  far_.reset();
  std::string received;
  EXPECT_THROW(near_->Read(1_GiB, received), Disconnected);
  EXPECT_EQ(received, "abc");
  EXPECT_LT(received.capacity(), 1_KiB);
}

TEST_F(SocketTest, GivesUpAtItsDeadline) {
  near_->SetDeadline(milliseconds(1));
  EXPECT_THROW(near_->Peek(), Disconnected);
  EXPECT_THROW(near_->Write(std::string(16_MiB, 'x')), Disconnected);
}

TEST_F(SocketTest, ThrowsRatherThanSignalsWhenThePeerIsGone) {
  far_.reset();
  EXPECT_THROW(near_->Write("x"), Disconnected);
}

}  // namespace
}  // namespace weir::net
