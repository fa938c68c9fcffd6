#include "iceberg/relocation.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <optional>

#include "base/error.h"
#include "base/logging.h"
#include "iceberg/avro_container.h"
#include "iceberg/checksums.h"
#include "iceberg/foreign/avro_schema.h"
#include "iceberg/foreign/manifest_fields.h"
#include "iceberg/whole_parquet.h"

namespace weir::iceberg {
namespace {

bool IsAtOrBelow(std::string_view path, std::string_view directory) {
  return path.starts_with(directory) &&
         (path.size() == directory.size() || path[directory.size()] == '/');
}

void MoveStrings(const Move& move, nlohmann::ordered_json& value) {
  if (value.is_string()) value = move.Apply(value.get_ref<const std::string&>());
  if (!value.is_structured()) return;
  for (nlohmann::ordered_json& child : value) MoveStrings(move, child);
}

std::string RelocatedMetadata(const Move& move, const std::string& text) {
  const auto limit_depth = [](int depth, auto /*event*/, const auto& /*value*/) {
    if (depth > 256) throw Error(ErrorKind::kOverLimit, "it nests too deeply");
    return true;
  };
  auto metadata = nlohmann::ordered_json::parse(text, limit_depth, /*allow_exceptions=*/false);
  if (metadata.is_discarded()) throw Error(ErrorKind::kInvalid, "it is not JSON");
  MoveStrings(move, metadata);
  return metadata.dump();
}

std::map<std::string, std::string> AvroHeaderOf(std::string_view file) {
  AvroReader in(file);
  in.Fixed(4);
  std::map<std::string, std::string> properties;
  in.Array([&] {
    const std::string key(in.Bytes());
    properties[key] = in.Bytes();
  });
  return properties;
}

class Relocator {
 public:
  Relocator(FileSystem& files, const Move& move) : files_(files), move_(move) {}

  void Run() {
    for (const FileInfo& file : files_.ListTree(move_.to)) {
      if (file.path.ends_with(".avro") && !HoldsRows(file)) RewriteAvro(file.path);
      if (!file.path.ends_with(".metadata.json")) continue;
      Rewrite(file.path, [&] { return RelocatedMetadata(move_, ReadFile(files_, file.path)); });
    }
  }

  const Move& move() const { return move_; }

  // These give the file's new size, which the file that names it records.
  std::optional<int64_t> RewriteAvro(const std::string& path);
  std::optional<int64_t> RewriteDeletes(const std::string& path) {
    return Rewrite(path, [&] {
      return WithTargetsChanged(files_, path, std::bind_front(&Move::Apply, &move_));
    });
  }

 private:
  // A table may keep its metadata anywhere. Its lists then show by their schema, and lead to the
  // rest.
  bool HoldsRows(const FileInfo& avro) const {
    if (avro.path.find("/metadata/", move_.to.size()) != std::string::npos) return false;
    std::string head(std::min<uint64_t>(avro.size, 16_KiB), '\0');
    files_.OpenForRead(avro.path)->ReadAt(0, head);
    return head.find(R"("manifest_path")") == std::string::npos;
  }

  std::optional<int64_t> Rewrite(const std::string& path,
                                 const std::function<std::string()>& make) {
    const auto [size, is_new] = sizes_.try_emplace(path);
    if (!is_new || !IsAtOrBelow(path, move_.to)) return size->second;
    std::string bytes;
    try {
      bytes = make();
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kUnavailable) throw;
      LogDebug("{} stays as it is: {}", path, error.what());
      return std::nullopt;
    }
    ReplaceFile(files_, path, bytes);
    return size->second = std::ssize(bytes);
  }

  FileSystem& files_;
  const Move& move_;
  std::map<std::string, std::optional<int64_t>> sizes_;
};

// Copies one record of a manifest or a manifest list. Every engine writes a file's content and path
// before its size.
class RecordMover {
 public:
  RecordMover(Relocator& relocator, AvroReader& in, AvroWriter& out)
      : relocator_(relocator), move_(relocator.move()), in_(in), out_(out) {}

  void CopyFields(const AvroNode& record) {
    record.Require(AvroNode::Kind::kRecord);
    for (const AvroNode::Child& field : record.children) {
      const AvroNode* type = nullptr;
      Copy([&] { type = &field.node->Resolve(in_); });
      if (type->kind == AvroNode::Kind::kNull || Change(field.field_id, *type)) continue;
      Copy([&] { type->Skip(in_); });
    }
  }

 private:
  void Copy(const std::function<void()>& read) {
    const std::string_view start = in_.rest();
    read();
    out_.Fixed(start.substr(0, start.size() - in_.rest().size()));
  }

  std::string MoveLocation(const AvroNode& type) {
    std::string location = move_.Apply(type.ReadBytes(in_));
    out_.Bytes(location);
    return location;
  }

  // False, having read nothing, for a field that stays as it is.
  bool Change(int32_t id, const AvroNode& type) {
    using namespace manifest_field;
    switch (id) {
      case kDataFile:
        CopyFields(type);
        return true;
      case kFileContent:
        Copy([&] { deletes_positions_ = type.ReadInteger(in_) == 1; });
        return true;
      case kManifestPath:
        new_size_ = relocator_.RewriteAvro(ToPath(MoveLocation(type)));
        return true;
      case kFilePath:
        if (const std::string location = MoveLocation(type); deletes_positions_) {
          new_size_ = relocator_.RewriteDeletes(ToPath(location));
        }
        return true;
      case kReferencedDataFile:
        MoveLocation(type);
        return true;
      case kManifestLength:
      case kFileSize:
        out_.Long(new_size_.value_or(type.ReadInteger(in_)));
        return true;
      case kLowerBounds:
      case kUpperBounds:
        if (deletes_positions_) MoveBounds(type);
        return deletes_positions_;
      case kSplitOffsets:
        if (!new_size_) return false;
        type.Skip(in_);
        out_.Array(1, [&] { out_.Long(4); });  // Where a Parquet file's first row group starts.
        return true;
      default:
        return false;
    }
  }

  // A bound of the paths that was cut too short to be moved is left out.
  void MoveBounds(const AvroNode& type) {
    const std::string root = ToLocation(move_.to);
    AvroWriter pairs;
    int64_t count = 0;
    type.ReadItems(in_, [&](const AvroNode& /*pair*/) {
      const int64_t id = in_.Long();
      const std::string_view stored = in_.Bytes();
      const std::string bound = id == kDeleteTargetId ? move_.Apply(stored) : std::string(stored);
      if (id == kDeleteTargetId && !IsAtOrBelow(bound, root)) return;
      pairs.Long(id);
      pairs.Bytes(bound);
      ++count;
    });
    out_.Array(count, [&] { out_.Fixed(pairs.bytes()); });
  }

  Relocator& relocator_;
  const Move& move_;
  AvroReader& in_;
  AvroWriter& out_;
  bool deletes_positions_ = false;
  std::optional<int64_t> new_size_;
};

std::optional<int64_t> Relocator::RewriteAvro(const std::string& path) {
  return Rewrite(path, [&] {
    const std::string bytes = ReadFile(files_, path);
    VerifyAvroChecksum(bytes);  // Or the new file would vouch for the damage.
    AvroContainer container{std::string_view(bytes)};
    const std::string_view schema = container.Property("avro.schema");
    const auto record = AvroNode::Parse(schema);
    if (!record->takes_bytes) throw Error(ErrorKind::kInvalid, "its records are empty");
    AvroWriter out;
    int64_t count = 0;
    while (const auto block = container.Next()) {
      AvroReader in(block->records);
      for (int64_t i = 0; i < block->record_count; ++i, ++count) {
        RecordMover(*this, in, out).CopyFields(*record);
      }
    }
    return WriteAvroFile(schema, AvroHeaderOf(bytes), count, out);
  });
}

}  // namespace

std::string Move::Apply(std::string_view location) const {
  constexpr std::string_view kSchemes[] = {"/", "file:/", "s3://", "s3a://"};
  const auto begins_it = [&](std::string_view scheme) { return location.starts_with(scheme); };
  if (std::ranges::none_of(kSchemes, begins_it)) return std::string(location);
  const std::string path = ToPath(location);
  const bool has_moved = to.size() > from.size() && IsAtOrBelow(path, to);
  if (has_moved || !IsAtOrBelow(path, from)) return std::string(location);
  return ToLocation(to + path.substr(from.size()));
}

void Relocate(FileSystem& files, const Move& move) {
  if (move.from != move.to) Relocator(files, move).Run();
}

}  // namespace weir::iceberg
