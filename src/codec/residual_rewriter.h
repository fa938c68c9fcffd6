// Rewrites the residuals of JSON records for a schema that has dropped some fields or changed their
// types, so that each still prints its record.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codec/column_view.h"
#include "codec/residual.h"

namespace weir::codec {

// Not thread-safe.
class ResidualRewriter {
 public:
  // The same rows under the two schemas. Both outlive it.
  ResidualRewriter(const std::vector<ColumnView>& before, const std::vector<ColumnView>& after);

  // `residual` is that row's, and has a program. Valid until the next call. Throws kCorrupt.
  std::string_view Rewrite(std::string_view residual, int64_t row);

 private:
  struct Place {
    const ColumnView* before = nullptr;
    const ColumnView* after = nullptr;  // Null: its values become literals.
    const ColumnView* scope = nullptr;  // The innermost list or map around `before`.
    bool changes = false;               // It, or a field nested in it.
  };

  // A program being written. With no writer, all of it becomes text.
  struct Output {
    ResidualWriter* writer = nullptr;
    std::string literal;  // For the next step.

    void Write(Step step);
  };

  struct Cursor {
    const ColumnView* scope = nullptr;
    int64_t slot = 0;
    size_t depth = 0;
  };

  bool Index(const std::vector<ColumnView>& before, const std::vector<ColumnView>* after,
             const ColumnView* scope);
  const Place& Resolve(FieldId id, const ColumnView* scope) const;

  void Walk(std::string_view program, Cursor at, Output& out);
  void Value(Step step, const Place& place, int64_t slot, Output& out);
  void Members(const Shuffle& shuffle, Cursor at, Output& out);
  void Elements(ProgramReader& runs, const Place& list, Cursor at, Output& out);

  std::vector<Place> places_;  // By field id.
  ResidualWriter residual_;
  std::string text_;
  std::string reprinted_;
};

}  // namespace weir::codec
