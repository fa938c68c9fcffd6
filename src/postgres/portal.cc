#include "postgres/portal.h"

#include <arrow/record_batch.h>

#include <utility>

namespace weir::postgres {
namespace {

class Done final : public sql::Result {
 public:
  explicit Done(std::string tag) : tag_(std::move(tag)) {}

  const std::vector<sql::ResultColumn>& columns() const override { return no_columns_; }
  Batch Next() override { return nullptr; }
  std::string tag() const override { return tag_; }

 private:
  const std::vector<sql::ResultColumn> no_columns_;
  const std::string tag_;
};

class Fetch final : public sql::Result {
 public:
  Fetch(std::shared_ptr<Portal> cursor, int64_t max_rows)
      : cursor_(std::move(cursor)), max_rows_(max_rows) {}

  const std::vector<sql::ResultColumn>& columns() const override {
    return cursor_->result->columns();
  }

  Batch Next() override {
    Batch rows = rows_ < max_rows_ ? cursor_->Take(max_rows_ - rows_) : nullptr;
    if (rows != nullptr) rows_ += rows->num_rows();
    return rows;
  }

  std::string tag() const override { return fmt::format("FETCH {}", rows_); }
  int64_t rows() const { return rows_; }

 private:
  const std::shared_ptr<Portal> cursor_;
  const int64_t max_rows_;
  int64_t rows_ = 0;
};

}  // namespace

Batch Portal::Take(int64_t max_rows) {
  if (finished) return nullptr;
  Batch rows = unsent != nullptr ? std::exchange(unsent, nullptr) : result->Next();
  finished = rows == nullptr;
  if (finished || rows->num_rows() <= max_rows) return rows;
  unsent = rows->Slice(max_rows);
  return rows->Slice(0, max_rows);
}

std::unique_ptr<sql::Result> TagResult(std::string tag) {
  return std::make_unique<Done>(std::move(tag));
}

std::unique_ptr<sql::Result> FetchResult(const Command& command, std::shared_ptr<Portal> cursor) {
  auto fetch = std::make_unique<Fetch>(std::move(cursor), command.rows);
  if (command.verb == Command::Verb::kFetch) return fetch;
  while (fetch->Next() != nullptr) {
  }
  return TagResult(fmt::format("MOVE {}", fetch->rows()));
}

}  // namespace weir::postgres
