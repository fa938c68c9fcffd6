#include "flight/gate.h"

#include <arrow/flight/server.h>
#include <arrow/util/uri.h>

#include <utility>

#include "access/access.h"
#include "access/crypto.h"
#include "access/token_login.h"
#include "base/logging.h"
#include "base/text.h"

namespace weir::flight {
namespace {

constexpr std::chrono::seconds kLoginTimeout(30);
constexpr size_t kMaxLoginsPerConnection = 64;

// From "ipv4:127.0.0.1:1234" or "ipv6:%5B::1%5D:1234".
std::string AddressOf(const rpc::ServerCallContext& context) {
  const std::string_view peer = context.peer();
  return arrow::util::UriUnescape(peer.substr(peer.find(':') + 1));
}

access::Principal Authenticate(access::Access& access, std::string_view authorization,
                               const access::Client& client) {
  if (authorization.empty()) return access.LogInAsGuest("", client);
  const size_t space = authorization.find(' ');
  const std::string scheme = FoldCase(authorization.substr(0, space));
  std::string value(authorization.substr(std::min(space, authorization.size() - 1) + 1));
  if (scheme == "bearer") return access.LogInWithToken(value, client);

  // Go's clients leave out the padding.
  value.append((4 - (value.size() % 4)) % 4, '=');
  const std::string pair = scheme == "basic" ? FromBase64(value).value_or("") : "";
  const size_t colon = pair.find(':');
  if (colon == std::string::npos) {
    throw access::Unauthenticated(
        "the authorization header must be Basic, with a user and a password, or Bearer");
  }
  return access.LogInWithPassword(pair.substr(0, colon), pair.substr(colon + 1), client);
}

}  // namespace

std::shared_ptr<void> Gate::Admit(const std::string& address, std::function<void()> hang_up) {
  const std::scoped_lock lock(mutex_);
  connections_[address] = {.hang_up = std::move(hang_up)};
  return {nullptr, [this, address](void*) {
            std::unique_lock closing(mutex_);
            const auto closed = connections_.extract(address);
            closing.unlock();
          }};
}

arrow::Status Gate::StartCall(const rpc::CallInfo& info, const rpc::ServerCallContext& context,
                              std::shared_ptr<rpc::ServerMiddleware>* middleware) {
  traffic_.requests.Add();
  try {
    const std::string authorization(HeaderOf(context, "authorization"));
    auto call = std::make_shared<Call>(context, LogIn(AddressOf(context), authorization));
    if (info.method == rpc::FlightMethod::Handshake) {
      // The connection's login may rest on a password or a token that has since ended.
      catch_up_();
      const access::SessionToken token = access::LogInForToken(
          access_, [&] { return Authenticate(access_, authorization, call->principal().client); });
      context.AddHeader("authorization", "Bearer " + token.secret);
    }
    const std::scoped_lock lock(mutex_);
    if (stopping_) call->Stop();
    calls_.push_back(call);
    *middleware = std::move(call);
    return arrow::Status::OK();
  } catch (const std::exception& error) {
    return ToStatus(error);
  }
}

std::shared_ptr<Login> Gate::LogIn(const std::string& address, std::string_view authorization) {
  std::unique_lock lock(mutex_);
  if (const auto connection = connections_.find(address); connection != connections_.end()) {
    const auto& logins = connection->second.logins;
    const auto known = logins.find(authorization);
    if (known != logins.end() && access_.Stands(known->second->principal)) return known->second;
  }
  lock.unlock();
  catch_up_();
  auto login = std::make_shared<Login>(
      Authenticate(access_, authorization, {.door = "flight", .address = address}));
  lock.lock();
  const auto connection = connections_.find(address);
  if (connection == connections_.end()) return login;
  auto& logins = connection->second.logins;
  if (logins.size() >= kMaxLoginsPerConnection) logins.erase(logins.begin());

  // Another call may have got there first.
  std::shared_ptr<Login>& kept = logins[std::string(authorization)];
  if (kept == nullptr || !access_.Stands(kept->principal)) kept = std::move(login);
  return kept;
}

void Gate::Watch() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(calls_, [](const auto& call) { return call.expired(); });
  for (const std::weak_ptr<Call>& watched : calls_) {
    const std::shared_ptr<Call> call = watched.lock();
    if (call == nullptr || call->Watch() < max_stall_) continue;
    // Nothing else ends a read or a write that gRPC is blocked in.
    const auto connection = connections_.find(call->principal().client.address);
    if (connection == connections_.end() || !connection->second.hang_up) continue;
    LogWarning("closing the flight connection of {}, which has stalled", connection->first);
    std::exchange(connection->second.hang_up, nullptr)();
  }
  for (auto& [address, connection] : connections_) {
    const bool late = Steady::now() - connection.opened_at > kLoginTimeout;
    if (late && connection.logins.empty() && connection.hang_up) {
      std::exchange(connection.hang_up, nullptr)();
    }
  }
}

void Gate::Stop() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  for (const std::weak_ptr<Call>& watched : calls_) {
    if (const std::shared_ptr<Call> call = watched.lock()) call->Stop();
  }
}

}  // namespace weir::flight
