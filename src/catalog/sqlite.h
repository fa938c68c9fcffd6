// The little of SQLite that the catalog needs. Failures throw an Error that names the file:
// kCorrupt if it is damaged, kUnavailable otherwise. Not thread-safe.
#pragma once

#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace weir::catalog {

class Sqlite {
 public:
  // Bound as text, unless it is made with Blob().
  struct Parameter {
    Parameter(const std::string& text) : bytes(text) {}
    static Parameter Blob(const std::string& bytes);

    std::string_view bytes;
    bool is_blob = false;
  };

  // NULL reads as empty. The views last for the call.
  using RowVisitor = std::function<void(std::span<const std::string_view>)>;

  explicit Sqlite(std::string path);

  // `sql` is one statement, and a literal: it is prepared once.
  void Run(std::string_view sql, std::initializer_list<Parameter> parameters = {},
           const RowVisitor& visit = nullptr);

  // Commits if `work` returns true. Rolls back if it returns false or throws.
  bool Transact(const std::function<bool()>& work);

 private:
  struct Closer {
    void operator()(sqlite3* database) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  sqlite3_stmt* Prepare(std::string_view sql);
  void Check(int code) const;
  void RollBack() const;

  std::string path_;
  std::unique_ptr<sqlite3, Closer> database_;
  std::map<std::string_view, std::unique_ptr<sqlite3_stmt, Closer>> statements_;
};

}  // namespace weir::catalog
