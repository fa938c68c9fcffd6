#include "sql/engine.h"

#include "sql/client_session.h"
#include "sql/duck/alter_extension.h"
#include "sql/duck/connection.h"
#include "sql/life_cycle.h"
#include "sql/table_extension.h"
#include "sql/upkeep_extension.h"

namespace weir::sql {

Engine::Engine(table::Store& store, queue::Queue& queue, const EngineOptions& options)
    : store_(store), queue_(queue), database_(duck::OpenDatabase(store, queue, options)) {
  own_extensions_.push_back(MakeUpkeepExtension(store));
  own_extensions_.push_back(duck::MakeAlterExtension(*this, store));
  own_extensions_.push_back(MakeLifeCycleExtension(queue));
  for (const auto& extension : own_extensions_) Extend(*extension);
  Extend(TableExtension());
}

Engine::~Engine() = default;

void Engine::Extend(Extension& extension) {
  extensions_.push_back(&extension);
  for (Report& view : extension.SystemViews()) database_->AddSystemView(std::move(view));
}

bool Engine::LimitMemory(size_t bytes) { return database_->LimitMemory(bytes); }

std::unique_ptr<Session> Engine::Connect() {
  return std::make_unique<ClientSession>(store_, queue_, *database_, extensions_);
}

}  // namespace weir::sql
