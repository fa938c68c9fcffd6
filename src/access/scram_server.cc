#include "access/scram_server.h"

#include <algorithm>
#include <utility>

#include "access/crypto.h"
#include "base/text.h"

namespace weir::access {
namespace {

constexpr size_t kMaxScramMessageBytes = 4096;

void RequireScram(bool holds, std::string_view otherwise) {
  if (!holds) throw Unauthenticated(fmt::format("malformed SCRAM message: {}", otherwise));
}

std::string_view TakeField(std::string_view& message) {
  const std::string_view field = message.substr(0, message.find(','));
  message.remove_prefix(std::min(message.size(), field.size() + 1));
  return field;
}

std::string_view TakeAttribute(std::string_view& message, char name) {
  const std::string_view field = TakeField(message);
  RequireScram(field.size() >= 2 && field[0] == name && field[1] == '=',
               fmt::format("the attribute \"{}\" is missing or out of place", name));
  return field.substr(2);
}

std::string UnescapeName(std::string_view escaped) {
  std::string name;
  while (!escaped.empty()) {
    const bool is_escape = escaped.front() == '=';
    const bool is_comma = escaped.starts_with("=2C");
    RequireScram(!is_escape || is_comma || escaped.starts_with("=3D"), "a bad escape in the name");
    name += is_comma ? ',' : escaped.front();
    escaped.remove_prefix(is_escape ? 3 : 1);
  }
  return name;
}

class ScramServer final : public ScramExchange {
 public:
  ScramServer(ScramOptions options, ScramUsers users, std::string nonce)
      : options_(std::move(options)), users_(std::move(users)), nonce_(std::move(nonce)) {}

  std::string Challenge(std::string_view client_first) override {
    BeginStep(Step::kChallenge, client_first);
    std::string_view rest = client_first;
    CheckBindingFlag(TakeField(rest));
    const std::string_view acting_as = TakeField(rest);
    binding_ = client_first.substr(0, client_first.size() - rest.size());
    if (options_.binds_channel) binding_ += options_.channel_binding;
    transcript_ = rest;

    const std::string_view named = TakeAttribute(rest, 'n');
    RequireScram(acting_as.empty() || acting_as == fmt::format("a={}", named),
                 "one user cannot act as another");
    user_ = options_.user ? *options_.user : UnescapeName(named);
    client_nonce_ = TakeAttribute(rest, 'r');
    RequireScram(!client_nonce_.empty() &&
                     std::ranges::all_of(client_nonce_, [](char c) { return c > ' ' && c <= '~'; }),
                 "the nonce is empty or not printable");
    nonce_.insert(0, client_nonce_);

    verifier_ = users_.find(user_);
    std::string server_first =
        fmt::format("r={},s={},i={}", nonce_, ToBase64(verifier_.salt), verifier_.iterations);
    transcript_ += "," + server_first + ",";
    next_ = Step::kFinish;
    return server_first;
  }

  Outcome Finish(std::string_view client_final) override {
    BeginStep(Step::kFinish, client_final);
    const size_t proof_at = client_final.rfind(",p=");
    RequireScram(proof_at != std::string_view::npos, "it has no proof");
    std::string_view rest = client_final.substr(0, proof_at);
    transcript_ += rest;
    RequireScram(FromBase64(TakeAttribute(rest, 'c')) == binding_,
                 "the channel binding is not this connection's");
    // librdkafka before 2.6.1 repeats its own part in front.
    const std::string_view echoed = TakeAttribute(rest, 'r');
    RequireScram(echoed == nonce_ || echoed == client_nonce_ + nonce_, "the nonce has changed");
    const bool proved = Proves(FromBase64(client_final.substr(proof_at + 3)).value_or(""));
    return {users_.admit(user_, proved ? &verifier_ : nullptr),
            "v=" + ToBase64(Hmac(options_.hash, verifier_.server_key, transcript_))};
  }

 private:
  enum class Step { kChallenge, kFinish, kNone };

  void BeginStep(Step step, std::string_view message) {
    RequireScram(std::exchange(next_, Step::kNone) == step, "it is out of turn");
    RequireScram(message.size() <= kMaxScramMessageBytes, "it is too long");
  }

  // "y" says that the client could bind but saw no offer, so one that was made has been removed.
  void CheckBindingFlag(std::string_view flag) const {
    const bool offered = !options_.channel_binding.empty();
    RequireScram(options_.binds_channel ? offered && flag == "p=tls-server-end-point"
                                        : flag == "n" || (flag == "y" && !offered),
                 "its channel binding does not fit the mechanism");
  }

  bool Proves(std::string proof) const {
    const std::string signature = Hmac(options_.hash, verifier_.stored_key, transcript_);
    if (proof.size() != signature.size()) return false;
    for (size_t i = 0; i < proof.size(); ++i) proof[i] = static_cast<char>(proof[i] ^ signature[i]);
    return SameSecret(Digest(options_.hash, proof), verifier_.stored_key);
  }

  const ScramOptions options_;
  const ScramUsers users_;
  Step next_ = Step::kChallenge;
  std::string nonce_;
  std::string client_nonce_;
  std::string user_;
  std::string binding_;
  std::string transcript_;  // RFC 5802's AuthMessage.
  Verifier verifier_;
};

}  // namespace

std::unique_ptr<ScramExchange> ServeScram(ScramOptions options, ScramUsers users,
                                          std::string nonce) {
  return std::make_unique<ScramServer>(std::move(options), std::move(users), std::move(nonce));
}

}  // namespace weir::access
