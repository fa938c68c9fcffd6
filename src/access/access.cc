#include "access/access.h"

#include "access/accounts.h"
#include "access/audit_log.h"
#include "access/logins.h"
#include "table/store.h"
#include "table/table.h"
#include "table/transaction.h"

namespace weir::access {
namespace {

using namespace std::chrono_literals;

Principal Guest(std::string_view name, const Client& client) {
  return {kGuest, std::string(name.empty() ? kAdministratorName : name), client, {}};
}

std::string DenialOf(const Principal& principal, Action action, const Object& object) {
  if (action == Action::kAdminister || object.kind == Object::Kind::kServer) {
    return fmt::format("permission denied: that takes a superuser, which {} is not",
                       principal.user);
  }
  if (action == Action::kSee) {
    return fmt::format("permission denied for {}: {} has no privilege on it", Describe(object),
                       principal.user);
  }
  return fmt::format("permission denied for {}: {} lacks the privilege {}", Describe(object),
                     principal.user, NameOf(action));
}

}  // namespace

std::shared_ptr<const table::Definitions> Filter(const table::Definitions& definitions,
                                                 const std::function<bool(const Object&)>& shows) {
  return std::make_shared<table::Definitions>(definitions.Where(
      [&](const std::string& ns) { return shows(Object::Namespace(ns)); },
      [&](const table::Table& table) { return shows(Object::Of(table)); },
      [&](const table::ViewDefinition& view) { return shows(Object::View(view.name)); }));
}

struct Access::Parts {
  explicit Parts(table::Store& tables)
      : store(tables),
        accounts(store),
        audit(store.files(), store.clock(),
              {.directory = store.options().directory + "/audit",
               .background_work = store.options().background_work}),
        logins(accounts, audit, store) {}

  table::Store& store;
  Accounts accounts;
  AuditLog audit;
  Logins logins;
};

Access::Access(table::Store& store) : parts_(std::make_unique<Parts>(store)) {}
Access::~Access() = default;

bool Access::locked() const { return parts_->accounts.locked(); }
Accounts& Access::accounts() const { return parts_->accounts; }
AuditLog& Access::audit() const { return parts_->audit; }

void Access::SetAdministratorPassword(std::string_view password) {
  // Nodes start together, and each new verifier of the same password would end its sessions.
  const auto turn = accounts().AwaitTurn();
  const std::string stored =
      accounts().Read([](const Roster& roster) { return roster.Find(kAdministrator)->password; });
  const std::optional<Verifier> verifier = FirstVerifier(stored);
  if (verifier && (stored == password || verifier->Accepts(password))) return;
  std::vector<Fact> facts = {PasswordFact(kAdministrator, std::string(password))};
  if (!locked()) facts.push_back(LockFact());
  parts_->store.Commit(EntriesOf(facts));
  RecordChange(Administrator(), "ALTER USER", Object::Server(), "the administrator's password");
}

Principal Access::LogInAsGuest(std::string_view name, const Client& client) {
  if (locked()) parts_->logins.RefuseGuest(client);
  return Guest(name, client);
}

Principal Access::LogInWithPassword(std::string_view user, std::string_view password,
                                    const Client& client) {
  return locked() ? parts_->logins.WithPassword(user, password, client) : Guest(user, client);
}

Principal Access::LogInWithToken(std::string_view token, const Client& client) {
  return locked() ? parts_->logins.WithToken(token, client) : Guest("", client);
}

std::unique_ptr<ScramExchange> Access::BeginScram(const ScramOptions& options,
                                                  const Client& client) {
  return parts_->logins.BeginScram(options, client);
}

SessionToken Access::IssueToken(const Principal& principal) {
  Require(principal, Action::kSee, Object::Server());
  return {parts_->logins.IssueToken(principal), kSessionTokenLifetime};
}

void Access::EndToken(std::string_view token) { parts_->logins.EndToken(token); }

bool Access::Allows(const Principal& principal, Action action, const Object& object) const {
  if (principal.id == kGuest) return !locked();
  if (principal.id == kAdministrator && principal.token == TokenId()) return true;
  const Timestamp now = parts_->store.clock().Now();
  const auto allows = [&](const Roster& roster) {
    return roster.Allows(principal, action, object, now);
  };
  if (accounts().Read(allows)) return true;
  if (action != Action::kSee || object.kind != Object::Kind::kNamespace) return false;
  const auto definitions = parts_->store.definitions();
  return Stands(principal) && accounts().Read([&](const Roster& roster) {
    return roster.HoldsAnyIn(principal.id, object.name.ns, *definitions);
  });
}

void Access::Require(const Principal& principal, Action action, const Object& object) const {
  if (Allows(principal, action, object)) return;
  const bool stands = Stands(principal);
  const bool of_namespace = action == Action::kCreate && object.kind != Object::Kind::kServer;
  const Object asked = of_namespace ? Object::Namespace(object.name.ns) : object;
  audit().Record({.event = std::string(kDeniedEvent),
                  .user = principal.id == kGuest ? "" : principal.user,
                  .client = principal.client,
                  .action = std::string(NameOf(action)),
                  .object = Describe(asked),
                  .detail = stands ? "" : "no longer logged in"},
                 1s);
  if (stands) throw Error(ErrorKind::kDenied, "{}", DenialOf(principal, action, asked));
  throw Unauthenticated(
      principal.id == kGuest
          ? "permission denied: the server now has users, so connect again and log in"
          : "permission denied: the user or the token of this connection is no longer valid");
}

std::shared_ptr<const table::Definitions> Access::Visible(
    const Principal& principal, std::shared_ptr<const table::Definitions> definitions) const {
  if (IsSuperuser(principal)) return definitions;
  return Filter(*definitions,
                [&](const Object& object) { return Allows(principal, Action::kSee, object); });
}

table::TablePtr Access::FindOrCreateTopic(const Principal& principal, std::string_view topic) {
  table::Store& store = parts_->store;
  if (table::TablePtr found = store.definitions()->FindTopic(topic)) return found;
  Require(principal, Action::kCreate, Object::Namespace(kDefaultNamespace));
  try {
    table::Transaction transaction(store);
    table::TablePtr made = transaction.CreateTable(table::DefineTopic(topic));
    Created(principal, Object::Of(*made), &transaction);
    transaction.Commit();
    RecordChange(principal, "CREATE TABLE", Object::Of(*made), "at the first use of its topic");
    return made;
  } catch (const Error&) {
    // Another client may have been first.
    if (table::TablePtr found = store.definitions()->FindTopic(topic)) return found;
    throw;
  }
}

void Access::Created(const Principal& principal, const Object& object,
                     table::Transaction* transaction) {
  if (principal.id == kGuest || IsSuperuser(principal)) return;
  accounts().AwaitErasures();
  std::vector<Fact> facts;
  for (const Action privilege : PrivilegesOn(object.kind)) {
    facts.push_back(GrantFact(principal.id, privilege, KeyOf(object), true));
  }
  if (transaction == nullptr) {
    parts_->store.Commit(EntriesOf(facts));
    return;
  }
  for (log::Entry& entry : EntriesOf(facts)) transaction->Add(std::move(entry));
}

void Access::RecordRefusal(const Principal& principal, std::string_view what) const {
  audit().Record({.event = std::string(kDeniedEvent),
                  .user = principal.user,
                  .client = principal.client,
                  .object = std::string(what)},
                 1s);
}

void Access::RecordChange(const Principal& principal, std::string_view what, const Object& object,
                          std::string_view detail) const {
  if (!locked()) return;
  audit().Record({.event = std::string(kChangeEvent),
                  .user = principal.user,
                  .client = principal.client,
                  .action = std::string(what),
                  .object = object.kind == Object::Kind::kServer ? "" : Describe(object),
                  .detail = std::string(detail),
                  .unprivileged = !IsSuperuser(principal)});
}

}  // namespace weir::access
