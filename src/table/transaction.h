// Changes to rows and definitions that commit under one version, or not at all.
//
// Reads through it see its own changes. Its memory is bounded: a large write goes to the log in
// chunks, which mean nothing until the commit names them. Destroying it uncommitted rolls it back.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "codec/changes.h"
#include "codec/record_batch.h"
#include "table/definitions.h"
#include "table/pin.h"
#include "table/scan.h"
#include "table/store.h"

namespace weir {
struct SchemaChange;
}

namespace weir::table {

class Evolution;
class PendingWrite;

// What a commit does about a row that it deletes by its id, and that another has deleted first.
enum class OnDeletedRow { kSkip, kConflict };

// What changes of a keyed table rest on. With kRead they were worked out from the rows of their
// keys at version(), so the commit fails if another has changed one of those keys since.
enum class Basis { kBlind, kRead };

// Another transaction changed the same row first. Running this one again may succeed.
class WriteConflict : public Error {
 public:
  explicit WriteConflict(const TableName& table)
      : Error(ErrorKind::kConflict,
              "another transaction changed the same row of {} first; run this one again", table) {}
};

// Thread-safe, so that one statement's threads can read and write through it.
class Transaction {
 public:
  // Starts at the latest version.
  explicit Transaction(Store& store);
  ~Transaction();

  // Moves reads on to the latest version, as READ COMMITTED does at each statement.
  void Refresh();

  // Lets go of the version until the next Refresh(), so that an idle session holds no history.
  void Unpin();

  Version version() const;

  // Of version(). Throws kInvalid after Unpin().
  Pin pin() const;

  // Whether it has changes of that table's rows, which only Read() shows.
  bool HasWritten(TableId table) const;

  // Lets it write to tables that have an owner or follow another. Otherwise that throws kDenied.
  void ActAsOwner();

  // With this transaction's changes. A later change or Refresh() makes a new object.
  std::shared_ptr<const Definitions> definitions() const;

  // As of the call: what is written afterwards does not show in the result.
  Scan Read(const TablePtr& table, Side side);

  // These throw kConflict, kNotFound, kInvalid or kOverLimit, and then change nothing.
  void CreateNamespace(const std::string& name);
  void DropNamespace(const std::string& name);
  TablePtr CreateTable(TableDefinition definition);
  void DropTable(const TablePtr& table);
  void CreateView(const ViewDefinition& view);
  void DropView(const TableName& name);

  // `change` may raise `partitions`, and set `on_error`, `topic_config`, `history_retention`,
  // `owner` and `properties`. It runs at the commit, on the newest definition, and what it throws
  // fails the commit.
  void AlterTable(const TablePtr& table, std::function<void(TableDefinition&)> change);

  // These change how a table's records become rows, once the transaction has committed. They return
  // the columns that it would then have. See table/evolution.h for what they refuse.
  SchemaPtr ChangeColumn(const TablePtr& table, const SchemaChange& change);
  SchemaPtr ChangeFormat(const TablePtr& table, codec::Format format);
  void AddColumns(const TablePtr& table, std::vector<Field> columns);

  // With the changes that it has made of them.
  SchemaPtr ColumnsOf(const TablePtr& table);

  // For a transaction in which queries are only bound, to learn what other columns would do to
  // them.
  void SupposeColumns(TableId table, SchemaPtr columns);
  SchemaPtr SupposedColumns(TableId table) const;  // Null: its own.

  // `rows` has the user's columns of `schema`, which is from one of the table's layouts. On a keyed
  // table each is a kUpsert. On a plain one, rows that replace others may go on with the
  // `__partition`,
  // `__key` and `__headers` of those, and keep them.
  void Insert(const TablePtr& table, const SchemaPtr& schema, const Batch& rows);

  // Records to decode as if they had been produced. Read() does not show them.
  void InsertRecords(const TablePtr& table, const codec::RecordBatch& records,
                     std::optional<PartitionId> partition = std::nullopt);

  // Records that a plain table has at their offsets, to decode again in place of their rows. Any
  // that have been deleted by the commit stay so. Read() does not show the new rows.
  void Reparse(const TablePtr& table, PartitionId partition, Buffer records);

  // Of a keyed table, to take effect in order. Throws kInvalid for a null in a key.
  void Change(const TablePtr& table, const codec::Changes& changes, Basis basis = Basis::kBlind);

  // Rows of `t$errors` or of a plain table, in any order.
  void Delete(const TablePtr& table, std::span<const RowId> rows);

  // The same for the queue's retention and compaction, whose point is to free space. The table's
  // history starts anew, unless it is held.
  void Discard(const TablePtr& table, std::span<const RowId> rows);

  // Deletes all rows: its own so far, and those that have committed when it does.
  void Truncate(const TablePtr& table);

  // Has the commit call `finish` at a moment when all that was appended to `table` is visible, and
  // nothing more can be until this transaction has taken its place in the log. `finish` may write
  // through the transaction, and should be quick.
  void BeforeCommit(const TablePtr& table, std::function<void()> finish);

  // An entry from StateEntry() to commit with the rest.
  void Add(log::Entry entry);

  // The commit's version, or nothing if there was no change. Throws WriteConflict, kConflict if a
  // definition that it relies on has changed, and kUnavailable if the disk is full. Call it once.
  std::optional<Version> Commit(OnDeletedRow on_deleted_row = OnDeletedRow::kSkip);

 private:
  // A change of definitions, which is made again whenever those beneath it have changed.
  struct Redefinition {
    std::function<void(Definitions&)> apply;
    log::Entry entry;
  };

  void Redefine(Redefinition redefinition);
  std::shared_ptr<const Definitions> Overlay(const std::shared_ptr<const Definitions>& base) const;
  Evolution& EvolutionOf(const TablePtr& table);
  PendingWrite& WriteTo(const TablePtr& table);
  void RequireWritable(const Table& table) const;
  void CountDeleted(size_t rows);
  std::set<TableId> TablesToClose() const;
  size_t MemoryBytes() const;
  void SpillIfLarge();
  int64_t AddAlterations(std::vector<log::Entry>& entries, std::vector<log::Entry>& last);
  std::vector<log::Entry> MakeEntries();

  Store& store_;

  mutable std::mutex mutex_;
  std::optional<Pin> pin_;
  Version version_;
  std::shared_ptr<const Definitions> base_;  // What is committed.
  std::shared_ptr<const Definitions> definitions_;
  std::vector<Redefinition> redefinitions_;
  std::map<TableId, std::unique_ptr<PendingWrite>> writes_;
  size_t deleted_rows_ = 0;
  std::map<TablePtr, std::vector<std::function<void(TableDefinition&)>>> alterations_;
  std::map<TableId, std::unique_ptr<Evolution>> evolutions_;
  std::map<TableId, SchemaPtr> supposed_;
  std::vector<log::Entry> state_entries_;
  std::multimap<TableId, std::function<void()>> finishes_;
  bool acts_as_owner_ = false;
  bool finishing_ = false;
};

}  // namespace weir::table
