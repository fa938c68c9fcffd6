// An Engine on a TestStore, and results as text.
#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "queue/queue.h"
#include "sql/engine.h"
#include "support/test_store.h"

namespace weir::sql {

struct TestEngine {
  explicit TestEngine(EngineOptions given = {}) : options(std::move(given)) { Start(); }

  // As after kill -9. Sessions go first.
  void Restart() {
    engine.reset();
    queue.reset();
    storage.Restart();
    Start();
  }

  void Start() {
    queue = std::make_unique<queue::Queue>(*storage.store,
                                           queue::QueueOptions{.background_work = false});
    engine = std::make_unique<Engine>(*storage.store, *queue, options);
  }

  EngineOptions options;
  test::TestStore storage;
  std::unique_ptr<queue::Queue> queue;
  std::unique_ptr<Engine> engine;
};

using Lines = std::vector<std::string>;

// A line for each row, with " | " between values. Bytes that are not printable read \xNN.
Lines Render(const Batch& rows);

// The rest of its rows.
Lines Drain(Result& result);

// "name TYPE" for each.
Lines Render(const std::vector<ResultColumn>& columns);
std::string Render(const ValueType& type);

inline Lines Query(Session& session, std::string_view text) { return Drain(*session.Run(text)); }

// "SQLSTATE: message", or "no error".
std::string FailureOf(const std::function<void()>& call);

// Matches a callable that throws such a SqlError.
inline auto FailsWith(const std::string& sqlstate, const std::string& text = "") {
  return testing::ResultOf(FailureOf,
                           testing::AllOf(testing::StartsWith(sqlstate), testing::HasSubstr(text)));
}

}  // namespace weir::sql
