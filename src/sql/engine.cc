#include "sql/engine.h"

#include "sql/client_session.h"
#include "sql/duck/connection.h"

namespace weir::sql {

Engine::Engine(table::Store& store, queue::Queue& queue, const EngineOptions& options)
    : store_(store), queue_(queue), database_(duck::OpenDatabase(store.files(), options)) {}

Engine::~Engine() = default;

std::unique_ptr<Session> Engine::Connect() {
  return std::make_unique<ClientSession>(store_, queue_, *database_);
}

}  // namespace weir::sql
