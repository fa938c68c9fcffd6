#include "table/definitions.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "table/table.h"

namespace weir::table {
namespace {

// Kafka's limit for a topic.
constexpr size_t kMaxNameBytes = 249;

TableName Folded(const TableName& name) { return {FoldCase(name.ns), FoldCase(name.name)}; }

template <typename Map>
typename Map::mapped_type ValueOrNull(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : found->second;
}

template <typename Map>
std::vector<typename Map::mapped_type> Values(const Map& map) {
  const auto values = std::views::values(map);
  return {values.begin(), values.end()};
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
  const auto found = namespaces_.find(FoldCase(name));
  return found == namespaces_.end() ? nullptr : &found->second;
}

TablePtr Definitions::FindTable(const TableName& name) const {
  return ValueOrNull(tables_, Folded(name));
}

TablePtr Definitions::FindTable(TableId id) const { return ValueOrNull(ids_, id); }

TablePtr Definitions::FindTopic(std::string_view topic) const {
  TablePtr table = ValueOrNull(topics_, FoldCase(topic));
  return table && table->topic() == topic ? table : nullptr;
}

TablePtr Definitions::FindTopic(const Uuid& uuid) const { return ValueOrNull(uuids_, uuid); }

const ViewDefinition* Definitions::FindView(const TableName& name) const {
  const auto found = views_.find(Folded(name));
  return found == views_.end() ? nullptr : &found->second;
}

std::vector<std::string> Definitions::Namespaces() const { return Values(namespaces_); }
std::vector<TablePtr> Definitions::Tables() const { return Values(tables_); }
std::vector<ViewDefinition> Definitions::Views() const { return Values(views_); }

std::vector<TablePtr> Definitions::Topics() const {
  std::vector<TablePtr> tables = Tables();
  std::erase_if(tables, [](const TablePtr& table) { return table->topic().empty(); });
  return tables;
}

std::vector<TablePtr> Definitions::FollowersOf(TableId source) const {
  std::vector<TablePtr> followers;
  for (auto [at, end] = followers_.equal_range(source); at != end; ++at)
    followers.push_back(at->second);
  return followers;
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
  if (const auto [held, added] = namespaces_.emplace(folded, name); !added) {
    throw Error(ErrorKind::kConflict, "the namespace {} already exists", held->second);
  }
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
  if (table->definition()->is_lake()) {
    tables_[Folded(table->name())] = ids_[table->id()] = table;
    return;
  }
  if (const auto [held, added] = topics_.emplace(FoldCase(table->topic()), table); !added) {
    throw Error(ErrorKind::kConflict, "the topic \"{}\" clashes with \"{}\", which is the table {}",
                table->topic(), held->second->topic(), held->second->name());
  }
  tables_[Folded(table->name())] = table;
  ids_[table->id()] = table;
  uuids_[table->uuid()] = table;
  if (table->key() != nullptr && table->key()->source)
    followers_.emplace(*table->key()->source, table);
}

void Definitions::AddView(const ViewDefinition& view) {
  RequireFree(view.name);
  views_[Folded(view.name)] = view;
}

void Definitions::RemoveNamespace(std::string_view name) {
  const std::string folded = FoldCase(name);
  if (folded == kDefaultNamespace) {
    throw Error(ErrorKind::kInvalid, "the namespace {} cannot be dropped", kDefaultNamespace);
  }
  const auto require_empty = [&](const auto& objects) {
    const auto first = objects.lower_bound({folded, ""});
    if (first == objects.end() || first->first.ns != folded) return;
    throw Error(ErrorKind::kConflict, "the namespace {} still holds {}", name, first->first.name);
  };
  require_empty(tables_);
  require_empty(views_);
  const auto child = namespaces_.lower_bound(folded + ".");
  if (child != namespaces_.end() && child->first.starts_with(folded + ".")) {
    throw Error(ErrorKind::kConflict, "the namespace {} still holds {}", name, child->second);
  }
  if (namespaces_.erase(folded) == 0) {
    throw Error(ErrorKind::kNotFound, "there is no namespace {}", name);
  }
}

void Definitions::RemoveTable(TableId id) {
  const TablePtr table = FindTable(id);
  if (!table) throw Error(ErrorKind::kNotFound, "the table has already been dropped");
  if (const auto follower = followers_.find(id); follower != followers_.end()) {
    throw Error(ErrorKind::kConflict, "{} is the source of {}; drop that first", table->name(),
                follower->second->name());
  }
  std::erase_if(followers_, [&](const auto& follower) { return follower.second == table; });
  tables_.erase(Folded(table->name()));
  topics_.erase(FoldCase(table->topic()));
  uuids_.erase(table->uuid());
  ids_.erase(id);
}

void Definitions::RemoveView(const TableName& name) {
  if (views_.erase(Folded(name)) == 0) {
    throw Error(ErrorKind::kNotFound, "there is no view {}", name);
  }
}

}  // namespace weir::table
