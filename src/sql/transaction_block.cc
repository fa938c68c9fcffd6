#include "sql/transaction_block.h"

#include <utility>

#include "sql/errors.h"

namespace weir::sql {

TransactionBlock::~TransactionBlock() { Rollback(); }

TransactionStatus TransactionBlock::status() const {
  if (!explicit_) return TransactionStatus::kIdle;
  return failed_ ? TransactionStatus::kFailed : TransactionStatus::kOpen;
}

void TransactionBlock::RequireHealthy() const {
  if (failed_) {
    throw Failure(
        kInFailedTransaction,
        "current transaction is aborted, commands ignored until end of transaction block");
  }
}

bool TransactionBlock::EndExplicit(bool commit) {
  explicit_ = false;
  if (std::exchange(failed_, false) || !commit) {
    Rollback();
    return false;
  }
  Commit();
  return true;
}

void TransactionBlock::EndImplicit() {
  implicit_ = false;
  if (!explicit_) EndExplicit(true);
}

table::Transaction& TransactionBlock::BeginStatement() {
  if (transaction_ == nullptr) {
    transaction_ = std::make_unique<table::Transaction>(store_);
    connection_.Begin();
  } else if (!settings_.repeatable_read()) {
    transaction_->Refresh();
  }
  connection_.BeginStatement({*transaction_, settings_.read_only()});
  return *transaction_;
}

void TransactionBlock::EndStatement() {
  connection_.EndStatement();
  if (!in_block()) {
    Commit();
  } else if (transaction_ != nullptr && !settings_.repeatable_read()) {
    transaction_->Unpin();
  }
}

void TransactionBlock::CommitImplicitWork() {
  if (!explicit_) Commit();
}

void TransactionBlock::Fail() {
  failed_ = in_block();
  Rollback();
}

// What is durable goes first: if that fails, the caller's Fail() rolls back the rest.
void TransactionBlock::Commit() {
  using enum table::OnDeletedRow;
  if (transaction_ != nullptr)
    transaction_->Commit(settings_.repeatable_read() ? kConflict : kSkip);
  Finish(true);
}

void TransactionBlock::Rollback() { Finish(false); }

void TransactionBlock::Finish(bool commit) {
  connection_.EndStatement();
  if (std::exchange(transaction_, nullptr) != nullptr) connection_.End(commit);
  if (settings_.Finish(commit)) connection_.Apply(settings_);
}

}  // namespace weir::sql
