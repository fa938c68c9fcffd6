#include "sql/duck/catalog.h"

#include <duckdb/catalog/similar_catalog_entry.hpp>
#include <duckdb/parser/parsed_data/alter_table_info.hpp>
#include <duckdb/parser/parsed_data/create_index_info.hpp>
#include <duckdb/planner/parsed_data/bound_create_table_info.hpp>
#include <duckdb/storage/database_size.hpp>
#include <duckdb/transaction/transaction.hpp>
#include <duckdb/transaction/transaction_manager.hpp>

#include "base/text.h"
#include "sql/duck/alter.h"
#include "sql/duck/ddl.h"
#include "sql/duck/entries.h"
#include "sql/duck/failures.h"
#include "sql/duck/macros.h"
#include "sql/duck/reading.h"
#include "sql/duck/tag_reads.h"
#include "sql/duck/writes.h"
#include "sql/names.h"
#include "sql/pg/comments.h"

namespace weir::sql::duck {
namespace {

using duckdb::CatalogTransaction;
using duckdb::EntryLookupInfo;
using duckdb::LogicalOperator;
using duckdb::PhysicalOperator;
using duckdb::PhysicalPlanGenerator;
using duckdb::SchemaCatalogEntry;
using Created = optional_ptr<CatalogEntry>;

bool IsRelation(CatalogType type) {
  return type == CatalogType::TABLE_ENTRY || type == CatalogType::VIEW_ENTRY;
}

[[noreturn]] void OnlyTemporary(std::string_view what) {
  Raise(Failure(kFeatureNotSupported, "CREATE {0} is not supported yet, but CREATE TEMP {0} is",
                what));
}

[[noreturn]] void Refuse(std::string_view what) { Raise(NotSupported(what)); }

// `entry`, unless the transaction supposes other columns for its table.
CatalogEntry* AsSupposed(ClientContext& context, CatalogEntry* entry, std::optional<Version> at) {
  auto* stored = dynamic_cast<TableEntry*>(entry);
  if (stored == nullptr) return entry;
  Scope& scope = Scope::Of(context);
  ScanBinding rows;
  rows.origin = {stored->table(), stored->side(), at};
  rows.scan = SupposedRows(scope, *rows.origin);
  if (rows.scan == nullptr) return entry;
  return scope.Remember(fmt::format("supposed{}{}", '\0', fmt::ptr(entry)), [&] {
    SchemaPtr columns = ShownColumns(scope, *rows.origin, rows.scan->layout.schema);
    return Scope::EntryPtr(make_uniq<TableEntry>(stored->schema, std::move(columns), rows));
  });
}

// A view is read with the reader's own rights, so the tables beneath it are checked too. Those of a
// table are checked where it is scanned or written.
void RequireMayName(const Scope& scope, const TableName& name, CatalogType wanted) {
  if (scope.rights().is_superuser()) return;
  const access::Object object = access::Object::Named(*scope.reader().definitions(), name);
  if (access::KeyOf(object).empty()) return;
  const bool reads_view =
      object.kind == access::Object::Kind::kView && wanted == CatalogType::TABLE_ENTRY;
  scope.Require(reads_view ? access::Action::kSelect : access::Action::kSee, object);
}

// A macro is stored as a view, and runs with its caller's rights.
void CreateOwnMacro(ClientContext& context, const std::string& schema,
                    const duckdb::CreateFunctionInfo& info) {
  const Scope& scope = Scope::Of(context);
  scope.Require(access::Action::kCreate, access::Object::Namespace(schema));
  const auto before = scope.reader().definitions();
  CreateMacro(context, schema, info);
  if (scope.reader().definitions() == before) return;
  scope.client()->rights().Created(scope.writer(),
                                   access::Object::View(StoredMacroName({schema, info.name})));
}

class SchemaEntry final : public SchemaCatalogEntry {
 public:
  SchemaEntry(duckdb::Catalog& parent, duckdb::CreateSchemaInfo& info)
      : SchemaCatalogEntry(parent, info) {
    oid = StableOid(name);
  }

  Created LookupEntry(CatalogTransaction transaction, const EntryLookupInfo& lookup) override {
    return Raising([&] {
      ClientContext& context = transaction.GetContext();
      if (!IsRelation(lookup.GetCatalogType())) {
        auto* macro = FindMacro(context, *this, lookup.GetEntryName(), lookup.GetCatalogType());
        if (macro != nullptr) {
          Scope::Of(context).Require(access::Action::kSee, access::Object::Namespace(name));
        }
        return macro;
      }
      RequireMayName(Scope::Of(context), {name, lookup.GetEntryName()}, lookup.GetCatalogType());
      if (const std::optional<std::string> tag = TagIn(lookup.GetAtClause())) {
        return FindTaggedEntry(context, *this, lookup.GetEntryName(), *tag);
      }
      const std::optional<Version> at = VersionOf(context, lookup.GetAtClause());
      return AsSupposed(context, FindEntry(context, *this, lookup.GetEntryName(), at), at);
    });
  }

  void Scan(ClientContext& context, CatalogType wanted,
            const std::function<void(CatalogEntry&)>& visit) override {
    const auto list = [&] {
      if (!IsRelation(wanted) && !Scope::Of(context).rights().Allows(
                                     access::Action::kSee, access::Object::Namespace(name))) {
        return std::vector<CatalogEntry*>();
      }
      return IsRelation(wanted) ? ListEntries(context, *this) : ListMacros(context, *this, wanted);
    };
    for (CatalogEntry* entry : Raising(list)) visit(*entry);
  }

  // Outside a statement there is no version to list.
  void Scan(CatalogType, const std::function<void(CatalogEntry&)>&) override {}

  duckdb::SimilarCatalogEntry GetSimilarEntry(CatalogTransaction transaction,
                                              const EntryLookupInfo& lookup) override {
    duckdb::SimilarCatalogEntry best;
    if (!IsRelation(lookup.GetCatalogType())) return best;
    for (const std::string& other : ListNames(transaction.GetContext(), *this)) {
      const double score = duckdb::StringUtil::SimilarityRating(other, lookup.GetEntryName());
      if (score > best.score) best = {other, score};
    }
    return best;
  }

  Created CreateTable(CatalogTransaction transaction, duckdb::BoundCreateTableInfo& info) override {
    Raising([&] { duck::CreateTable(Scope::Of(transaction.GetContext()), name, info.Base()); });
    return nullptr;
  }

  Created CreateView(CatalogTransaction transaction, duckdb::CreateViewInfo& info) override {
    Raising([&] { duck::CreateView(Scope::Of(transaction.GetContext()), name, info); });
    return nullptr;
  }

  void DropEntry(ClientContext& context, duckdb::DropInfo& info) override {
    Raising([&] {
      Scope& scope = Scope::Of(context);
      if (!IsRelation(info.type)) return DropMacro(scope, {name, info.name}, info.cascade);
      Drop(scope, {name, info.name}, info.type, info.cascade);
    });
  }

  void Alter(CatalogTransaction transaction, duckdb::AlterInfo& info) override {
    Raising([&] {
      if (pg::IsComment(info)) return pg::SetComment(transaction.GetContext(), *this, info);
      duck::Alter(transaction.GetContext(), name, info);
    });
  }

  Created CreateIndex(CatalogTransaction, duckdb::CreateIndexInfo&,
                      duckdb::TableCatalogEntry&) override {
    Refuse("CREATE INDEX");
  }
  Created CreateFunction(CatalogTransaction transaction,
                         duckdb::CreateFunctionInfo& info) override {
    Raising([&] { CreateOwnMacro(transaction.GetContext(), name, info); });
    return nullptr;
  }
  Created CreateSequence(CatalogTransaction, duckdb::CreateSequenceInfo&) override {
    OnlyTemporary("SEQUENCE");
  }
  Created CreateType(CatalogTransaction, duckdb::CreateTypeInfo&) override {
    Refuse("CREATE TYPE");
  }
  Created CreateTableFunction(CatalogTransaction, duckdb::CreateTableFunctionInfo&) override {
    Refuse("a table function");
  }
  Created CreateCopyFunction(CatalogTransaction, duckdb::CreateCopyFunctionInfo&) override {
    Refuse("a copy function");
  }
  Created CreatePragmaFunction(CatalogTransaction, duckdb::CreatePragmaFunctionInfo&) override {
    Refuse("a pragma");
  }
  Created CreateCollation(CatalogTransaction, duckdb::CreateCollationInfo&) override {
    Refuse("CREATE COLLATION");
  }
};

class StoreCatalog final : public duckdb::Catalog {
 public:
  using duckdb::Catalog::Catalog;
  using duckdb::Catalog::Initialize;
  using duckdb::Catalog::PlanDelete;
  using duckdb::Catalog::PlanUpdate;

  void Initialize(bool) override {}
  std::string GetCatalogType() override { return std::string(kCatalogName); }
  bool InMemory() override { return false; }
  std::string GetDBPath() override { return ""; }
  duckdb::DatabaseSize GetDatabaseSize(ClientContext&) override { Refuse("the database's size"); }

  bool SupportsTimeTravel() const override { return true; }

  optional_ptr<SchemaCatalogEntry> LookupSchema(CatalogTransaction transaction,
                                                const EntryLookupInfo& lookup,
                                                duckdb::OnEntryNotFound if_not_found) override {
    SchemaCatalogEntry* schema = FindSchema(transaction.GetContext(), lookup.GetEntryName());
    if (schema == nullptr && if_not_found == duckdb::OnEntryNotFound::THROW_EXCEPTION) {
      Raise(Failure(kInvalidSchemaName, "schema \"{}\" does not exist", lookup.GetEntryName()));
    }
    return schema;
  }

  void ScanSchemas(ClientContext& context,
                   std::function<void(SchemaCatalogEntry&)> visit) override {
    std::vector<std::string> names = Scope::Of(context).visible().Namespaces();
    names.emplace_back(kSystemSchema);
    for (const std::string& name : names) {
      if (SchemaCatalogEntry* schema = FindSchema(context, name)) visit(*schema);
    }
  }

  Created CreateSchema(CatalogTransaction transaction, duckdb::CreateSchemaInfo& info) override {
    Raising([&] { duck::CreateSchema(Scope::Of(transaction.GetContext()), info); });
    return nullptr;
  }

  void DropSchema(ClientContext& context, duckdb::DropInfo& info) override {
    Raising([&] { duck::DropSchema(Scope::Of(context), info); });
  }

  PhysicalOperator& PlanCreateTableAs(ClientContext&, PhysicalPlanGenerator& planner,
                                      duckdb::LogicalCreateTable& create,
                                      PhysicalOperator& rows) override {
    return duck::PlanCreateTableAs(planner, create, rows);
  }
  PhysicalOperator& PlanInsert(ClientContext&, PhysicalPlanGenerator& planner,
                               duckdb::LogicalInsert& insert,
                               optional_ptr<PhysicalOperator> rows) override {
    return duck::PlanInsert(planner, insert, *rows);
  }
  PhysicalOperator& PlanDelete(ClientContext& context, PhysicalPlanGenerator& planner,
                               duckdb::LogicalDelete& deletion, PhysicalOperator& rows) override {
    return duck::PlanDelete(context, planner, deletion, rows);
  }
  PhysicalOperator& PlanUpdate(ClientContext&, PhysicalPlanGenerator& planner,
                               duckdb::LogicalUpdate& update, PhysicalOperator& rows) override {
    return duck::PlanUpdate(planner, update, rows);
  }
  PhysicalOperator& PlanMergeInto(ClientContext&, PhysicalPlanGenerator& planner,
                                  duckdb::LogicalMergeInto& merge,
                                  PhysicalOperator& rows) override {
    return PlanMerge(planner, merge, rows);
  }
  duckdb::unique_ptr<LogicalOperator> BindCreateIndex(
      duckdb::Binder&, duckdb::CreateStatement&, duckdb::TableCatalogEntry&,
      duckdb::unique_ptr<LogicalOperator>) override {
    Refuse("CREATE INDEX");
  }
  duckdb::unique_ptr<LogicalOperator> BindAlterAddIndex(
      duckdb::Binder&, duckdb::TableCatalogEntry&, duckdb::unique_ptr<LogicalOperator>,
      duckdb::unique_ptr<duckdb::CreateIndexInfo>,
      duckdb::unique_ptr<duckdb::AlterTableInfo>) override {
    Raise(Failure(kFeatureNotSupported,
                  "a table cannot get a key later, since its topic would change; use "
                  "CREATE TABLE new (PRIMARY KEY (...)) AS FROM old"));
  }

 private:
  SchemaCatalogEntry* FindSchema(ClientContext& context, const std::string& name) {
    if (Scope::Find(context) == nullptr) return nullptr;
    Scope& scope = Scope::Of(context);
    const std::string folded = FoldCase(name);
    return static_cast<SchemaCatalogEntry*>(scope.Remember(folded, [&]() -> Scope::EntryPtr {
      const auto definitions = scope.reader().definitions();
      const std::string* spelling =
          folded == kSystemSchema ? &folded : definitions->FindNamespace(name);
      if (spelling == nullptr) return nullptr;
      duckdb::CreateSchemaInfo info;
      info.schema = *spelling;
      return make_uniq<SchemaEntry>(*this, info);
    }));
  }
};

// DuckDB wants a transaction in each database that a query touches. The real one is the session's
// table::Transaction, which commits outside DuckDB so that its errors stay as they are.
class Transactions final : public duckdb::TransactionManager {
 public:
  using TransactionManager::TransactionManager;

  duckdb::Transaction& StartTransaction(ClientContext& context) override {
    auto transaction = std::make_unique<duckdb::Transaction>(*this, context);
    const std::scoped_lock lock(mutex_);
    const duckdb::Transaction* key = transaction.get();
    return *open_.emplace(key, std::move(transaction)).first->second;
  }

  duckdb::ErrorData CommitTransaction(ClientContext&, duckdb::Transaction& transaction) override {
    RollbackTransaction(transaction);
    return {};
  }

  void RollbackTransaction(duckdb::Transaction& transaction) override {
    const std::scoped_lock lock(mutex_);
    open_.erase(&transaction);
  }

  void Checkpoint(ClientContext&, bool) override { Refuse("CHECKPOINT"); }

 private:
  std::mutex mutex_;
  std::map<const duckdb::Transaction*, std::unique_ptr<duckdb::Transaction>> open_;
};

}  // namespace

duckdb::unique_ptr<duckdb::StorageExtension> MakeStorageExtension() {
  using Info = optional_ptr<duckdb::StorageExtensionInfo>;
  auto extension = make_uniq<duckdb::StorageExtension>();
  extension->attach = [](Info, ClientContext&, duckdb::AttachedDatabase& database,
                         const std::string&, duckdb::AttachInfo&, duckdb::AttachOptions&) {
    return duckdb::make_uniq_base<duckdb::Catalog, StoreCatalog>(database);
  };
  extension->create_transaction_manager = [](Info, duckdb::AttachedDatabase& database,
                                             duckdb::Catalog&) {
    return duckdb::make_uniq_base<duckdb::TransactionManager, Transactions>(database);
  };
  return extension;
}

}  // namespace weir::sql::duck
