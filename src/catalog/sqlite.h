// A SQLite file as the catalog's database. Each statement is prepared once.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "catalog/database.h"

struct sqlite3;
struct sqlite3_stmt;

namespace weir::catalog {

class Sqlite final : public Database {
 public:
  explicit Sqlite(std::string path);

  void Run(std::string_view sql, std::initializer_list<Parameter> parameters = {},
           const RowVisitor& visit = nullptr) override;
  bool Transact(const std::function<bool()>& work) override;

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
