#include "table/definitions.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "table/table.h"

namespace weir::table {
namespace {

// Kafka's limit for a topic.
constexpr size_t kMaxNameBytes = 249;

TableName Folded(const TableName& name) { return {FoldCase(name.ns), FoldCase(name.name)}; }

template <typename Key, typename Value>
Value ValueOrEmpty(const SharedMap<Key, Value>& map, const Key& key) {
  const Value* found = map.Find(key);
  return found == nullptr ? Value() : *found;
}

template <typename Value>
const TableName* FirstIn(const SharedMap<TableName, Value>& objects, const std::string& folded_ns) {
  const auto* first = objects.LowerBound({folded_ns, ""});
  return first != nullptr && first->first.ns == folded_ns ? &first->first : nullptr;
}

std::optional<TableId> SourceOf(const Table& table) {
  return table.key() == nullptr ? std::nullopt : table.key()->source;
}

// `$` marks side tables.
void RequireGoodName(std::string_view what, std::string_view name, std::string_view forbidden) {
  if (name.empty() || name.size() > kMaxNameBytes) {
    throw Error(ErrorKind::kInvalid, "the name of a {} has 1 to {} bytes, not {}", what,
                kMaxNameBytes, name.size());
  }
  if (EscapeControls(name) != name || name.find_first_of(forbidden) != std::string_view::npos) {
    throw Error(ErrorKind::kInvalid,
                "\"{}\" cannot name a {}: it has a control character or one of {}",
                EscapeControls(name), what, forbidden);
  }
}

}  // namespace

TableDefinition DefineTopic(std::string_view topic) {
  constexpr std::string_view kAllowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
  if (topic.empty() || topic.size() > kMaxNameBytes || topic == "." || topic == ".." ||
      topic.find_first_not_of(kAllowed) != std::string_view::npos) {
    throw Error(ErrorKind::kInvalid,
                "\"{}\" cannot name a topic: use 1 to {} ASCII letters, digits, '.', '_' and '-'",
                EscapeControls(topic.substr(0, kMaxNameBytes + 1)), kMaxNameBytes);
  }
  std::string name(topic);
  std::ranges::replace_if(name, [](char c) { return c == '.' || c == '-'; }, '_');
  return {.name = {std::string(kDefaultNamespace), name}, .topic = std::string(topic)};
}

void TableDefinition::RequireWritable() const {
  if (is_lake()) {
    throw Error(ErrorKind::kDenied,
                "{} is a lake table, which Weir only reads; change it with an Iceberg engine, "
                "through the REST catalog",
                name);
  }
  if (!owner.empty()) {
    throw Error(ErrorKind::kDenied, "{} cannot be changed directly: it is written by {}", name,
                owner);
  }
  if (key && key->source) {
    throw Error(ErrorKind::kDenied, "{} follows another table's records; write to that one", name);
  }
}

Definitions::Definitions() { AddNamespace(std::string(kDefaultNamespace)); }

const std::string* Definitions::FindNamespace(std::string_view name) const {
  return namespaces_.Find(FoldCase(name));
}

TablePtr Definitions::FindTable(const TableName& name) const {
  return ValueOrEmpty(tables_, Folded(name));
}

TablePtr Definitions::FindTable(TableId id) const { return ValueOrEmpty(ids_, id).table; }

TablePtr Definitions::FindTopic(std::string_view topic) const {
  TablePtr table = ValueOrEmpty(topics_, FoldCase(topic));
  return table && table->topic() == topic ? table : nullptr;
}

TablePtr Definitions::FindTopic(const Uuid& uuid) const { return ValueOrEmpty(uuids_, uuid); }

const ViewDefinition* Definitions::FindView(const TableName& name) const {
  return views_.Find(Folded(name));
}

std::vector<std::string> Definitions::Namespaces() const { return namespaces_.Values(); }
std::vector<TablePtr> Definitions::Tables() const { return tables_.Values(); }
std::vector<ViewDefinition> Definitions::Views() const { return views_.Values(); }

std::vector<TablePtr> Definitions::Topics() const {
  std::vector<TablePtr> tables = Tables();
  std::erase_if(tables, [](const TablePtr& table) { return table->topic().empty(); });
  return tables;
}

std::vector<TablePtr> Definitions::FollowersOf(TableId source) const {
  return ValueOrEmpty(followers_, source);
}

Definitions Definitions::Where(
    const std::function<bool(const std::string&)>& namespace_passes,
    const std::function<bool(const Table&)>& table_passes,
    const std::function<bool(const ViewDefinition&)>& view_passes) const {
  Definitions part;
  part.ids_ = ids_.Where([&](const Counted& each) { return table_passes(*each.table); });
  for (const Counted& each : part.ids_.Values()) part.partitions_ += each.partitions;
  const auto is_kept = [&](const TablePtr& table) {
    return part.ids_.Find(table->id()) != nullptr;
  };
  part.tables_ = tables_.Where(is_kept);
  part.topics_ = topics_.Where(is_kept);
  part.uuids_ = uuids_.Where(is_kept);
  for (std::vector<TablePtr>& followers : followers_.Values()) {
    const TableId source = SourceOf(*followers.front()).value();
    std::erase_if(followers, std::not_fn(is_kept));
    if (!followers.empty()) part.followers_.Put(source, std::move(followers));
  }
  part.views_ = views_.Where(view_passes);
  part.namespaces_ = namespaces_.Where([&](const std::string& name) {
    const std::string folded = FoldCase(name);
    return folded == kDefaultNamespace || FirstIn(part.tables_, folded) != nullptr ||
           FirstIn(part.views_, folded) != nullptr || namespace_passes(name);
  });
  return part;
}

void Definitions::AddNamespace(const std::string& name) {
  RequireGoodName("namespace", name, "$");

  // Iceberg's catalogs split a namespace into levels at each dot.
  if (const size_t dot = name.rfind('.'); dot != std::string::npos) {
    RequireGoodName("namespace", name.substr(dot + 1), "$");
    if (FindNamespace(name.substr(0, dot)) == nullptr) {
      throw Error(ErrorKind::kInvalid, "\"{}\" cannot name a namespace: there is no parent \"{}\"",
                  name, name.substr(0, dot));
    }
  }
  const std::string folded = FoldCase(name);
  if (folded == "sys" || folded == "information_schema" || folded == "pg_catalog") {
    throw Error(ErrorKind::kConflict, "the namespace {} is the system's", name);
  }
  if (namespaces_.size() >= kMaxTables) {
    throw Error(ErrorKind::kOverLimit, "there may be at most {} namespaces", kMaxTables);
  }
  if (const std::string* held = namespaces_.Find(folded)) {
    throw Error(ErrorKind::kConflict, "the namespace {} already exists", *held);
  }
  namespaces_.Put(folded, name);
}

void Definitions::RequireFree(const TableName& name) const {
  RequireGoodName("table or view", name.name, "$");
  if (FindNamespace(name.ns) == nullptr) {
    throw Error(ErrorKind::kNotFound, "there is no namespace {}", name.ns);
  }
  if (const TablePtr table = FindTable(name)) {
    if (table->definition()->is_lake()) {
      throw Error(ErrorKind::kConflict, "{} already exists, as a lake table, which has no topic",
                  table->name());
    }
    throw Error(ErrorKind::kConflict, "the table {} already exists, as the topic \"{}\"",
                table->name(), table->topic());
  }
  if (const ViewDefinition* view = FindView(name)) {
    throw Error(ErrorKind::kConflict, "the view {} already exists", view->name);
  }
  if (tables_.size() + views_.size() >= kMaxTables) {
    throw Error(ErrorKind::kOverLimit, "there may be at most {} tables and views", kMaxTables);
  }
}

void Definitions::AddTable(const TablePtr& table) {
  RequireFree(table->name());
  if (!table->definition()->is_lake()) {
    if (const TablePtr held = ValueOrEmpty(topics_, FoldCase(table->topic()))) {
      throw Error(ErrorKind::kConflict,
                  "the topic \"{}\" clashes with \"{}\", which is the table {}", table->topic(),
                  held->topic(), held->name());
    }
    topics_.Put(FoldCase(table->topic()), table);
    uuids_.Put(table->uuid(), table);
  }
  tables_.Put(Folded(table->name()), table);
  Recount(table);
  if (const std::optional<TableId> source = SourceOf(*table)) {
    std::vector<TablePtr> followers = FollowersOf(*source);
    followers.push_back(table);
    followers_.Put(*source, std::move(followers));
  }
}

void Definitions::AddView(const ViewDefinition& view) {
  RequireFree(view.name);
  views_.Put(Folded(view.name), view);
}

void Definitions::RemoveNamespace(std::string_view name) {
  const std::string folded = FoldCase(name);
  if (folded == kDefaultNamespace) {
    throw Error(ErrorKind::kInvalid, "the namespace {} cannot be dropped", kDefaultNamespace);
  }
  for (const TableName* held : {FirstIn(tables_, folded), FirstIn(views_, folded)}) {
    if (held == nullptr) continue;
    throw Error(ErrorKind::kConflict, "the namespace {} still holds {}", name, held->name);
  }
  const auto* child = namespaces_.LowerBound(folded + ".");
  if (child != nullptr && child->first.starts_with(folded + ".")) {
    throw Error(ErrorKind::kConflict, "the namespace {} still holds {}", name, child->second);
  }
  if (!namespaces_.Erase(folded)) {
    throw Error(ErrorKind::kNotFound, "there is no namespace {}", name);
  }
}

void Definitions::RemoveTable(TableId id) {
  const TablePtr table = FindTable(id);
  if (!table) throw Error(ErrorKind::kNotFound, "the table has already been dropped");
  if (const std::vector<TablePtr> followers = FollowersOf(id); !followers.empty()) {
    throw Error(ErrorKind::kConflict, "{} is the source of {}; drop that first", table->name(),
                followers.front()->name());
  }
  if (const std::optional<TableId> source = SourceOf(*table)) {
    std::vector<TablePtr> others = FollowersOf(*source);
    std::erase(others, table);
    if (others.empty()) {
      followers_.Erase(*source);
    } else {
      followers_.Put(*source, std::move(others));
    }
  }
  tables_.Erase(Folded(table->name()));
  topics_.Erase(FoldCase(table->topic()));
  uuids_.Erase(table->uuid());
  partitions_ -= ids_.Find(id)->partitions;
  ids_.Erase(id);
}

void Definitions::RemoveView(const TableName& name) {
  if (!views_.Erase(Folded(name))) {
    throw Error(ErrorKind::kNotFound, "there is no view {}", name);
  }
}

void Definitions::Recount(const TablePtr& table) {
  const int32_t partitions = table->definition()->partitions;
  partitions_ += partitions - ValueOrEmpty(ids_, table->id()).partitions;
  ids_.Put(table->id(), {table, partitions});
}

}  // namespace weir::table
