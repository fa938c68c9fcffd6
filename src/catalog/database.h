// The little of a SQL database that the catalog needs. Not thread-safe.
#pragma once

#include <functional>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

namespace weir::catalog {

// Failures throw an Error that names the database: kCorrupt if it is damaged, and otherwise
// kUnavailable, which is a Refused if nothing was changed.
class Database {
 public:
  // Bound as text, unless it is made with Blob().
  struct Parameter {
    Parameter(const std::string& text) : bytes(text) {}

    static Parameter Blob(const std::string& bytes) {
      Parameter parameter(bytes);
      parameter.is_blob = true;
      return parameter;
    }

    std::string_view bytes;
    bool is_blob = false;
  };

  // NULL reads as empty. The views last for the call.
  using Row = std::span<const std::string_view>;
  using RowVisitor = std::function<void(Row)>;

  virtual ~Database() = default;

  // `sql` is one statement, and a literal. It first uses $1, $2 and so on in that order.
  virtual void Run(std::string_view sql, std::initializer_list<Parameter> parameters = {},
                   const RowVisitor& visit = nullptr) = 0;

  // Commits if `work` returns true. Rolls back if it returns false or throws. After a lost
  // connection `work` may run again.
  virtual bool Transact(const std::function<bool()>& work) = 0;
};

}  // namespace weir::catalog
