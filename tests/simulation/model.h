// What the simulated tables should hold, worked out with no code of the server's.
#pragma once

#include <compare>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace weir::simulation {

// Makes the tables of the model, and the materialized tables over them.
extern const std::string_view kSchemaScript;

struct Model {
  using Lines = std::vector<std::string>;

  struct Profile {
    std::string name = "NULL";
    std::string city = "NULL";
  };

  struct Transfer {
    int payer = 0;
    int amount = 0;
  };

  // One query of all tables but `events`, as they are or with an AT clause, and its answer.
  static std::string TablesQuery(std::string_view at = "");
  Lines TablesAnswer() const;

  // The same for the materialized tables.
  static std::string_view ViewsQuery();
  Lines ViewsAnswer() const;
  int TotalSpent() const;
  int64_t Debtors() const;

  std::map<int, std::vector<std::string>> events;  // By partition, in order.
  std::map<int, int> balances;
  std::map<int, Transfer> transfers;
  std::map<int, Profile> profiles;
};

}  // namespace weir::simulation
