#include "simulation/model.h"

#include <fmt/format.h>

#include <algorithm>

namespace weir::simulation {

// The views are refreshed only on demand, so that no thread changes the order of the disk's work.
const std::string_view kSchemaScript = R"(
  CREATE TABLE events () WITH (format = 'json', partitions = 2);
  CREATE TABLE accounts (id INT PRIMARY KEY, balance INT);
  CREATE TABLE transfers (n INT, payer INT, amount INT) PARTITIONED BY (bucket(2, payer))
    WITH (sort_by = 'amount');
  CREATE TABLE profiles (id INT PRIMARY KEY, name VARCHAR, city VARCHAR)
    WITH (merge_engine = 'partial_update');
  CREATE MATERIALIZED TABLE spending FRESHNESS = INTERVAL '365' DAY AS
    SELECT city, sum(amount)::INT AS total, max(amount) AS largest
    FROM transfers LEFT JOIN profiles ON payer = id GROUP BY city;
  CREATE MATERIALIZED TABLE overall FRESHNESS = INTERVAL '365' DAY AS
    SELECT coalesce(sum(total), 0)::INT AS total, (SELECT count(*) FROM accounts WHERE balance < 0) AS debtors
    FROM spending;
)";

std::string Model::TablesQuery(std::string_view at) {
  return fmt::format(
      "SELECT format('account {{}} {{}}', id, balance) FROM accounts {0} UNION ALL "
      "SELECT format('transfer {{}} {{}} {{}}', n, payer, amount) FROM transfers {0} UNION ALL "
      "SELECT format('profile {{}} {{}} {{}}', id, coalesce(name, 'NULL'), coalesce(city, 'NULL')) "
      "FROM profiles {0} ORDER BY 1",
      at);
}

Model::Lines Model::TablesAnswer() const {
  Lines lines;
  for (const auto& [id, balance] : balances)
    lines.push_back(fmt::format("account {} {}", id, balance));
  for (const auto& [n, transfer] : transfers) {
    lines.push_back(fmt::format("transfer {} {} {}", n, transfer.payer, transfer.amount));
  }
  for (const auto& [id, profile] : profiles) {
    lines.push_back(fmt::format("profile {} {} {}", id, profile.name, profile.city));
  }
  std::ranges::sort(lines);
  return lines;
}

std::string_view Model::ViewsQuery() {
  return "SELECT format('city {} {} {}', coalesce(city, 'NULL'), total, largest) FROM spending "
         "UNION ALL SELECT format('overall {} {}', total, debtors) FROM overall ORDER BY 1";
}

Model::Lines Model::ViewsAnswer() const {
  struct Spent {
    int total = 0;
    int largest = 0;
  };
  std::map<std::string, Spent> by_city;
  for (const auto& [n, transfer] : transfers) {
    const auto payer = profiles.find(transfer.payer);
    Spent& spent = by_city[payer == profiles.end() ? "NULL" : payer->second.city];
    spent.total += transfer.amount;
    spent.largest = std::max(spent.largest, transfer.amount);
  }
  Lines lines;
  for (const auto& [city, spent] : by_city) {
    lines.push_back(fmt::format("city {} {} {}", city, spent.total, spent.largest));
  }
  lines.push_back(fmt::format("overall {} {}", TotalSpent(), Debtors()));
  std::ranges::sort(lines);
  return lines;
}

int Model::TotalSpent() const {
  int total = 0;
  for (const auto& [n, transfer] : transfers) total += transfer.amount;
  return total;
}

int64_t Model::Debtors() const {
  return std::ranges::count_if(balances, [](const auto& account) { return account.second < 0; });
}

}  // namespace weir::simulation
