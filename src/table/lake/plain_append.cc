#include "table/lake/plain_append.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <array>

#include "base/logging.h"
#include "base/text.h"
#include "cluster/cluster.h"
#include "iceberg/json_members.h"
#include "table/files/flusher.h"
#include "table/files/own_files.h"
#include "table/lake/admission.h"
#include "table/lake/append_entry.h"
#include "table/lake/deletes.h"
#include "table/lake/rebase.h"
#include "table/lake/snapshot_files.h"
#include "table/lake/value_check.h"
#include "table/locks.h"
#include "table/pending_parts.h"
#include "table/table.h"

namespace weir::table {
namespace {

using iceberg::ForeignEntry;

// One sequence for all tables, so that a dropped table leaves nothing behind.
constexpr std::string_view kNextAppendedOffsetKey = "lake/next-offset";

constexpr size_t kAppendChunkBytes = 4_MiB;
constexpr size_t kMaxSummaryBytes = 16_KiB;

[[noreturn]] void RefuseNonAppend(const Table& table, std::string_view what) {
  throw Error(ErrorKind::kDenied,
              "{} is a plain table, to which other engines may only append, and this commit {}; "
              "do that with Weir's SQL",
              table.name(), what);
}

void RequireAppendable(const Table& table) {
  table.definition()->RequireWritable();
  if (table.key() == nullptr) return;
  throw Error(ErrorKind::kDenied,
              "{} is a keyed table, which other engines may only read; write to its topic or with "
              "Weir's SQL",
              table.name());
}

// The snapshots of a change that only appends them to the main branch.
std::vector<StoredSnapshot> AppendsOf(const Table& table, const iceberg::TableChange& change) {
  std::optional<int64_t> head;
  for (const nlohmann::json& update : change.updates) {
    const std::string& action = iceberg::TextAt(update, "action");
    if (action == "add-snapshot") continue;
    if (action != "set-snapshot-ref")
      RefuseNonAppend(table, fmt::format("has the update {:.60}", action));
    if (iceberg::TextAt(update, "ref-name") != iceberg::kMainBranch) {
      RefuseNonAppend(table, "sets a tag or another branch than main");
    }
    head = iceberg::LongAt(update, "snapshot-id");
  }
  std::vector<StoredSnapshot> snapshots = change.AddedSnapshots();
  for (size_t i = 0; i < snapshots.size(); ++i) {
    if (const std::string_view operation = OperationOf(snapshots[i]); operation != "append") {
      RefuseNonAppend(table,
                      fmt::format("has a snapshot with the operation \"{:.60}\"", operation));
    }
    if (i > 0 && snapshots[i].parent_id != snapshots[i - 1].id) {
      RefuseNonAppend(table, "has snapshots that do not follow each other");
    }
    if (snapshots[i].id <= 0 ||
        std::ranges::count(snapshots, snapshots[i].id, &StoredSnapshot::id) > 1) {
      throw Error(ErrorKind::kInvalid, "{} cannot be a new snapshot's id", snapshots[i].id);
    }
  }
  if (head != (snapshots.empty() ? std::nullopt : std::optional(snapshots.back().id))) {
    RefuseNonAppend(table, "does not move the main branch to a snapshot that it adds");
  }
  return snapshots;
}

// The counts will be those of Weir's own files.
Receipt ReceiptOf(const StoredSnapshot& snapshot) {
  Receipt receipt{snapshot.id};
  size_t bytes = 0;
  for (const auto& [key, value] : snapshot.summary) {
    const auto starts_it = [&name = key](std::string_view start) {
      return name.starts_with(start);
    };
    constexpr std::array kWeirs = {"operation", "added-",    "deleted-",   "removed-", "total-",
                                   "changed-",  "partition", "manifests-", "entries-", "weir."};
    if (std::ranges::any_of(kWeirs, starts_it)) continue;
    bytes += key.size() + value.size();
    receipt.summary[key] = value;
  }
  if (bytes <= kMaxSummaryBytes) return receipt;
  throw Error(ErrorKind::kOverLimit, "a snapshot's summary has at most {} bytes", kMaxSummaryBytes);
}

// The files of an append, from the engine's into the log.
class AppendedFiles {
 public:
  AppendedFiles(Store& store, Table& table, bool own_files_only)
      : store_(store),
        table_(table),
        locations_(store, table.id()),
        schema_(table.CurrentLayout(Side::kRows).schema),
        parts_(store, table.id()) {
    if (own_files_only) locations_.AdmitOnlyFrom(*table.definition());
  }

  void Add(const StoredSnapshot& snapshot) {
    paths_.insert(locations_.Admit(snapshot.manifest_list));
    for (const auto& manifest : ManifestsOf(store_.files(), store_.options().warehouse, snapshot)) {
      if (manifest.added_snapshot_id != snapshot.id) continue;
      paths_.insert(locations_.Admit(manifest.location));
      for (const ForeignEntry& entry : iceberg::ReadForeignManifest(store_.files(), manifest)) {
        locations_.Confine(entry.file.location);
        if (entry.snapshot_id != snapshot.id || entry.status == iceberg::EntryStatus::kExisting)
          continue;
        if (!entry.live() || manifest.has_deletes) RefuseNonAppend(table_, "deletes rows");
        Copy(entry);
      }
    }
  }

  PendingParts& parts() { return parts_; }

  // Those that the engine wrote into the table's directory. They would keep rows after a DELETE.
  void RemoveOriginals() const {
    const std::string directory = DirectoryOf(store_.options(), *table_.definition()) + "/";
    for (const std::string& below : paths_) {
      const std::string path = store_.options().warehouse + "/" + below;
      const std::string name = path.substr(path.rfind('/') + 1);
      if (!path.starts_with(directory) || IsOwnFileName(name)) continue;
      try {
        store_.files().Remove(path);
        if (!IsObjectPath(path))
          store_.files().Remove(fmt::format("{}/.{}.crc", weir::DirectoryOf(path), name));
      } catch (const Error& error) {
        LogWarning("a file that was appended to {} stays for now: {}", table_.name(), error.what());
      }
    }
  }

 private:
  void Copy(const ForeignEntry& entry) {
    const std::string& location = entry.file.location;
    paths_.insert(locations_.Admit(location));
    RequireParquet(entry);
    if (schema_->columns().empty()) {
      throw Error(ErrorKind::kDenied, "{} has no columns yet, so it cannot be appended to",
                  table_.name());
    }
    iceberg::ForeignParquet file(store_.files(), location);
    RequireRowCount(file, entry);
    RequireSameIds(file.stored().fields(), schema_->columns());
    const BatchStream next = file.Read(arrow::schema(ToArrow(schema_->columns())));
    while (const Batch rows = next()) {
      if (const auto misfit = FindMisfitValue(schema_->columns(), *rows)) {
        throw Error(ErrorKind::kInvalid, "{} does not fit {}: {}", location, table_.name(),
                    *misfit);
      }
      parts_.Add({.schema = schema_, .rows = rows});
      if (parts_.memory_bytes() >= kAppendChunkBytes) parts_.Spill(true);
    }
  }

  // A column whose type has changed has a new id, and the file's values for it would be lost.
  void RequireSameIds(const arrow::FieldVector& stored, const std::vector<Field>& fields) const {
    for (const auto& column : stored) {
      const auto same = std::ranges::find(fields, FieldIdOf(*column), &Field::id);
      if (same != fields.end()) {
        RequireSameIds(same->type.kind == TypeKind::kMap && column->type()->num_fields() == 1
                           ? column->type()->field(0)->type()->fields()
                           : column->type()->fields(),
                       same->type.children);
      } else if (std::ranges::count(fields, column->name(), &Field::name) > 0) {
        throw Error(ErrorKind::kConflict,
                    "{} of {} has changed since the files were written; write them again",
                    column->name(), table_.name());
      }
    }
  }

  Store& store_;
  Table& table_;
  Locations locations_;
  const SchemaPtr schema_;
  PendingParts parts_;
  std::set<std::string> paths_;
};

void CommitParts(Store& store, const Table& table, PendingParts& parts,
                 std::vector<Receipt> receipts) {
  parts.Spill(true);
  std::vector<WritePart> writes;
  int64_t count = 0;
  for (const PendingParts::Part& part : parts.Closed())
    count += writes.emplace_back(part.write).count;

  const auto lock = store.cluster().Lock(kAppendedOffsetsLock);
  const Offset first(ParseInteger(store.GetState(kNextAppendedOffsetKey).value_or("0")).value());
  const AppendEntry append{first, std::move(receipts), Buffer(EncodeWrite(writes))};
  store.Commit(
      {{.kind = log::EntryKind::kAppend, .table = table.id(), .payload = Buffer(append.Encode())},
       StateEntry(kNextAppendedOffsetKey, fmt::to_string(first + count))});
}

}  // namespace

void AppendToPlainTable(Store& store, Table& table, const iceberg::TableChange& change,
                        bool own_files_only) {
  RequireAppendable(table);
  const std::vector<StoredSnapshot> snapshots = AppendsOf(table, change);
  // So that a retry waits for the first attempt.
  const auto lock = store.cluster().Lock(EngineLockOf(table.id()));
  table.Flush();
  const auto now = iceberg::TableMetadata::Parse(table.Lake(Side::kRows)->metadata_json());
  iceberg::TableChange required{change.requirements};
  std::erase_if(required.requirements, RequiresMain);
  iceberg::CheckRequirements(required, &now);

  AppendedFiles appended(store, table, own_files_only);
  std::vector<Receipt> receipts;
  for (const StoredSnapshot& snapshot : snapshots) {
    if (now.FindSnapshot(snapshot.id) != nullptr) continue;
    receipts.push_back(ReceiptOf(snapshot));
    BlamingTheRequest([&] { appended.Add(snapshot); });
  }
  if (receipts.empty()) return;
  CommitParts(store, table, appended.parts(), std::move(receipts));
  appended.RemoveOriginals();
  table.Flush();
}

}  // namespace weir::table
