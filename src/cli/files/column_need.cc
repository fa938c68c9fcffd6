#include "cli/files/column_need.h"

#include <algorithm>
#include <map>

#include "codec/column_names.h"

namespace weir::cli {

void ColumnNeed::Add(const ColumnNeed& other) {
  if (!other.type) return;
  if (!type) {
    type = other.type;
    numbers = other.numbers;
  } else if (numbers && other.numbers) {
    numbers->Add(*other.numbers);
    type = numbers->NarrowestType().value_or(Type{});
  } else if (*type != *other.type) {
    const auto [low, high] = std::minmax(type->kind, other.type->kind);
    const bool dates_and_times = low == TypeKind::kDate && high == TypeKind::kTimestamp;
    type = Type{.kind = dates_and_times ? TypeKind::kTimestamp : TypeKind::kString};
    numbers.reset();
  }
}

std::string LooseName(std::string_view name) {
  std::string loose = codec::FoldName(codec::CleanName(name));
  std::erase(loose, '_');
  return loose;
}

void AddNeeds(const std::vector<ColumnNeed>& more, std::vector<ColumnNeed>& needs) {
  std::map<std::string, size_t> exact;
  std::map<std::string, size_t> loose;
  for (size_t i = 0; i < needs.size(); ++i) {
    exact.emplace(codec::FoldName(needs[i].name), i);
    loose.emplace(LooseName(needs[i].name), i);
  }
  for (const ColumnNeed& need : more) {
    if (const auto same = exact.find(codec::FoldName(need.name)); same != exact.end()) {
      needs[same->second].Add(need);
    } else if (const auto alike = loose.find(LooseName(need.name)); alike != loose.end()) {
      needs[alike->second].Add(need);
    } else {
      needs.push_back(need);
    }
  }
}

}  // namespace weir::cli
