#include "sql/duck/database.h"

#include <duckdb/catalog/catalog_entry/table_function_catalog_entry.hpp>
#include <duckdb/main/connection.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/optimizer/optimizer.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/storage/buffer_manager.hpp>

#include <algorithm>

#include "base/text.h"
#include "sql/duck/allowed.h"
#include "sql/duck/catalog.h"
#include "sql/duck/client.h"
#include "sql/duck/column_cache.h"
#include "sql/duck/failures.h"
#include "sql/duck/footers.h"
#include "sql/duck/key_probe.h"
#include "sql/duck/limits.h"
#include "sql/duck/matched_rows.h"
#include "sql/duck/past.h"
#include "sql/names.h"
#include "sql/pg/install.h"

namespace weir::sql::duck {
namespace {

// What cannot spill must find room even when what can has filled its share.
size_t AllocationLimit(size_t share) { return share + std::max(share / 3, 32_MiB); }

void ApplyOptions(duckdb::DBConfig& config, const EngineOptions& options) {
  // As the first database it is every session's default, and there is none in memory beside it.
  config.options.database_type = kCatalogName;
  config.storage_extensions[std::string(kCatalogName)] = MakeStorageExtension();

  config.options.maximum_memory = options.memory_bytes;
  LimitAllocations(config, AllocationLimit(options.memory_bytes));
  config.options.maximum_threads = std::max<size_t>(options.threads, 1);
  config.options.temporary_directory = options.spill_directory;
  config.options.use_temporary_directory = !options.spill_directory.empty();

  config.options.autoload_known_extensions = false;
  config.options.autoinstall_known_extensions = false;
  config.options.allow_community_extensions = false;

  // It would go by path, and no lent path is used twice.
  config.options.enable_external_file_cache = false;

  // DuckDB stops for good after an internal error, lest it damage its files. It has none here, so
  // such an error need fail only the transaction that met it.
  config.options.disable_database_invalidation = true;
}

void Confine(duckdb::DBConfig& config, const EngineOptions& options) {
  config.replacement_scans.clear();
  config.options.allowed_directories.insert(LentFiles::kPrefix);
  if (!options.spill_directory.empty()) config.AddAllowedDirectory(options.spill_directory);
  config.options.enable_external_access = false;
  config.options.lock_configuration = true;
}

// DuckDB binds a built-in view at its first use and keeps the result for all sessions. Left to a
// client's session, that would let its temporary objects stand in for what the view reads.
void BindBuiltInViews(duckdb::DatabaseInstance& database) {
  duckdb::Connection connection(database);
  ClientContext& context = *connection.context;
  context.RunFunctionInTransaction([&] {
    for (auto schema : duckdb::Catalog::GetSystemCatalog(database).GetSchemas(context)) {
      schema.get().Scan(context, CatalogType::VIEW_ENTRY, [](CatalogEntry&) {});
    }
  });
}

duckdb::ScalarFunction VersionFunction() {
  duckdb::ScalarFunction function(
      "weir_version", {}, LogicalType::BIGINT,
      [](DataChunk&, duckdb::ExpressionState& state, Vector& result) {
        result.Reference(Value::BIGINT(Scope::Of(state.GetContext()).reader().version().value()));
      });
  function.stability = duckdb::FunctionStability::CONSISTENT_WITHIN_QUERY;
  return function;
}

void Rewrite(duckdb::OptimizerExtensionInput& input,
             duckdb::unique_ptr<duckdb::LogicalOperator>& plan) {
  const Scope* scope = Scope::Find(input.context);
  Raising([&] {
    if (scope != nullptr && scope->client() != nullptr) {
      for (const PlanRewrite& rewrite : scope->services().rewrites) {
        rewrite(input.optimizer.binder, plan);
      }
    }
    ExpandPastReads(plan);
  });
}

}  // namespace

EmbeddedDatabase::EmbeddedDatabase(table::Store& store, queue::Queue& queue,
                                   const EngineOptions& options) {
  duckdb::DBConfig config;
  ApplyOptions(config, options);
  duckdb_.emplace(std::string(kCatalogName), &config);
  duckdb::DatabaseInstance& database = *duckdb_->instance;

  services_.store = &store;
  services_.queue = &queue;
  services_.server_rights.emplace(*options.access, access::Administrator());
  auto lent_files = make_uniq<LentFiles>(store.files(), database);
  services_.lent_files = lent_files.get();
  database.GetFileSystem().RegisterSubSystem(std::move(lent_files));

  duckdb::ExtensionLoader loader(database, std::string(kCatalogName));
  loader.RegisterFunction(VersionFunction());
  services_.parquet_scan = loader.GetTableFunction("parquet_scan").functions.GetFunctionByOffset(0);
  services_.system_views = options.system_views;
  services_.system_views.push_back(ForEveryone(TablesReport()));

  KeepFooters(database, std::min<size_t>(options.memory_bytes / 16, 256_MiB));
  ColumnCache::OfProcess().SetShare(options.memory_bytes);
  DenyFunctions(database);
  loader.RegisterFunction(ChangesFunction());
  loader.RegisterFunction(HistoryFunction());
  LimitRecursion(database);
  pg::Install(database);
  database.config.optimizer_extensions.emplace_back().pre_optimize_function = ReadMatchedRows;
  duckdb::OptimizerExtension& passes = database.config.optimizer_extensions.emplace_back();
  passes.pre_optimize_function = Rewrite;
  passes.optimize_function = [](auto&, auto& plan) { MarkKeyProbes(*plan); };
  Confine(database.config, options);
  BindBuiltInViews(database);
}

bool EmbeddedDatabase::LimitMemory(size_t bytes) {
  try {
    instance().GetBufferManager().SetMemoryLimit(bytes);
  } catch (const duckdb::OutOfMemoryException&) {
    return false;
  }
  ChangeAllocationLimit(AllocationLimit(bytes));
  ColumnCache::OfProcess().SetShare(bytes);
  return true;
}

std::unique_ptr<Connection> EmbeddedDatabase::Connect(Invocation& client) {
  return Translating("", [&] { return ConnectClient(instance(), services_, client); });
}

// Outside ASCII, DuckDB takes some characters for spaces.
bool IsPlainName(std::string_view word) {
  using enum duckdb::KeywordCategory;
  if (std::ranges::any_of(word, [](unsigned char c) { return c >= 0x80; })) return false;
  const duckdb::KeywordCategory category = duckdb::Parser::IsKeyword(FoldCase(word));
  return category == KEYWORD_NONE || category == KEYWORD_UNRESERVED;
}

std::unique_ptr<Database> OpenDatabase(table::Store& store, queue::Queue& queue,
                                       const EngineOptions& options) {
  return Translating("", [&] { return std::make_unique<EmbeddedDatabase>(store, queue, options); });
}

}  // namespace weir::sql::duck
