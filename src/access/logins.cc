#include "access/logins.h"

#include "access/crypto.h"
#include "access/logged_tokens.h"
#include "access/saved_tokens.h"
#include "access/scram_server.h"
#include "base/text.h"
#include "cluster/cluster.h"
#include "table/store.h"

namespace weir::access {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMaxAcceptedPasswords = 16'384;

// HTTP's clients log in at each request, and a refused client may try again at once.
constexpr auto kLoginQuiet = 60s;
constexpr auto kRefusalQuiet = 1s;

std::unique_ptr<SessionTokens> OpenSessionTokens(const Accounts& accounts, table::Store& store) {
  if (store.cluster().is_shared()) return std::make_unique<LoggedTokens>(store, accounts);
  return std::make_unique<SavedTokens>(store.files(), store.options().directory + "/state/logins",
                                       store.options().background_work);
}

}  // namespace

Logins::Logins(const Accounts& accounts, AuditLog& audit, table::Store& store)
    : accounts_(accounts),
      audit_(audit),
      clock_(store.clock()),
      key_(RandomBytes(32)),
      session_tokens_(OpenSessionTokens(accounts, store)) {}

Principal Logins::Throttled(const Attempt& attempt, const auto& check) {
  const std::string_view host = HostOf(attempt.client);
  if (!throttle_.Admit(host, attempt.user, clock_.Now())) {
    Refuse(attempt, "too many failures", "too many failed logins; wait a moment and try again",
           kRefusalQuiet);
  }
  const std::optional<Principal> principal = check();
  if (!principal || !Stands(*principal)) {
    const std::string_view reason = principal                          ? "NOLOGIN"
                                    : FindUser(attempt.user).principal ? "wrong password"
                                                                       : "unknown user";
    Refuse(attempt, reason, "password authentication failed: the user or the password is wrong",
           0s);
  }
  throttle_.Forgive(host, attempt.user);
  return Admit(attempt, *principal);
}

void Logins::RefuseGuest(const Client& client) {
  Refuse({"none", "", client}, "no credentials",
         "authentication is required: give a user and a password, or a token", kRefusalQuiet);
}

Principal Logins::WithPassword(std::string_view user, std::string_view password,
                               const Client& client) {
  if (user == kTokenUser) return WithToken(password, client);
  if (const std::optional<Principal> bearer = FindBearer(password);
      bearer && bearer->user == user) {
    return Admit({"token", user, client}, *bearer);
  }
  return Throttled({"password", user, client}, [&]() -> std::optional<Principal> {
    const Candidate candidate = FindUser(user);
    const UserId id = candidate.principal ? candidate.principal->id : UserId();
    std::string mark = Hmac(ScramHash::kSha256, key_, candidate.password + std::string(password));
    if (WasAccepted(id, mark)) return candidate.principal;
    const Verifier verifier =
        FirstVerifier(candidate.password).value_or(DecoyFor(user, ScramHash::kSha256));
    if (!verifier.Accepts(password)) return std::nullopt;
    NoteAccepted(id, std::move(mark));
    return candidate.principal;
  });
}

Principal Logins::WithToken(std::string_view token, const Client& client) {
  const Attempt attempt{"token", "", client};
  if (const std::optional<Principal> bearer = FindBearer(token)) return Admit(attempt, *bearer);
  Refuse(attempt, "invalid token", "the token is unknown, expired or revoked", kRefusalQuiet);
}

std::unique_ptr<ScramExchange> Logins::BeginScram(const ScramOptions& options,
                                                  const Client& client) {
  const ScramHash hash = options.hash;
  const auto find = [this, hash](const std::string& user) {
    return FindVerifier(FindUser(user).password, hash).value_or(DecoyFor(user, hash));
  };
  const auto admit = [this, hash, client](const std::string& user, const Verifier* proved) {
    const std::string_view method = hash == ScramHash::kSha256 ? "SCRAM-SHA-256" : "SCRAM-SHA-512";
    return Throttled({method, user, client}, [&] {
      // The password may have changed since the challenge.
      const Candidate candidate = FindUser(user);
      const bool current =
          proved != nullptr && candidate.password.find(proved->Serialize()) != std::string::npos;
      return current ? candidate.principal : std::nullopt;
    });
  };
  return ServeScram(options, {find, admit}, ToBase64(RandomBytes(18)));
}

std::string Logins::IssueToken(const Principal& principal) {
  // An open server takes any token, and a locked one must not take this.
  if (principal.id == kGuest) return NewSecret(kSessionTokenPrefix);
  const Timestamp now = clock_.Now();
  return session_tokens_->Issue(
      {principal, Fingerprint(FindUser(principal.user).password), now + kSessionTokenLifetime},
      now);
}

Logins::Candidate Logins::FindUser(std::string_view name) const {
  return accounts_.Read([&](const Roster& roster) -> Candidate {
    const auto found = roster.users().find(name);
    if (found == roster.users().end()) return {};
    return {Principal{found->second, found->first, {}, {}}, roster.Find(found->second)->password};
  });
}

std::optional<Principal> Logins::FindBearer(std::string_view token) const {
  if (!token.starts_with("weir")) return std::nullopt;
  const std::string fingerprint = Fingerprint(token);
  std::optional<Principal> bearer =
      accounts_.Read([&](const Roster& roster) { return roster.FindBearer(fingerprint); });
  if (const auto holder = session_tokens_->Find(token, clock_.Now())) {
    const std::string mark = Fingerprint(FindUser(holder->principal.user).password);
    if (mark == holder->password_mark) bearer = holder->principal;
  }
  return bearer && Stands(*bearer) ? bearer : std::nullopt;
}

Verifier Logins::DecoyFor(std::string_view user, ScramHash hash) const {
  const std::string secret = accounts_.Read([](const Roster& roster) { return roster.secret(); });
  return Verifier::Decoy(hash, secret.empty() ? key_ : secret, user);
}

bool Logins::Stands(const Principal& principal) const {
  return accounts_.Read([&](const Roster& roster) {
    return roster.Allows(principal, Action::kSee, Object::Server(), clock_.Now());
  });
}

bool Logins::WasAccepted(UserId user, const std::string& mark) {
  const std::scoped_lock lock(mutex_);
  const auto found = accepted_.find(user);
  return found != accepted_.end() && SameSecret(found->second, mark);
}

void Logins::NoteAccepted(UserId user, std::string mark) {
  const std::scoped_lock lock(mutex_);
  if (accepted_.size() >= kMaxAcceptedPasswords) accepted_.clear();
  accepted_[user] = std::move(mark);
}

Principal Logins::Admit(const Attempt& attempt, Principal principal) {
  principal.client = attempt.client;
  audit_.Record({.event = std::string(kLoginEvent),
                 .user = principal.user,
                 .client = attempt.client,
                 .action = std::string(attempt.method)},
                kLoginQuiet);
  return principal;
}

// A name that is no user's is left out, since it may be a password in the wrong field.
void Logins::Refuse(const Attempt& attempt, std::string_view reason, std::string_view message,
                    std::chrono::seconds quiet) {
  if (accounts_.locked()) {
    audit_.Record({.event = std::string(kFailedLoginEvent),
                   .user = FindUser(attempt.user).principal ? std::string(attempt.user) : "",
                   .client = attempt.client,
                   .action = std::string(attempt.method),
                   .detail = std::string(reason)},
                  quiet);
  }
  throw Unauthenticated(message);
}

}  // namespace weir::access
