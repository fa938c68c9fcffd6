#include "server/backup/format.h"

#include <nlohmann/json.hpp>

#include "base/bytes.h"
#include "base/error.h"
#include "base/units.h"
#include "iceberg/checksums.h"

namespace weir::server {
namespace {

using nlohmann::json;

json Describe(const BackupOrigin& origin) {
  return {{"format", origin.format},
          {"version", origin.version.value()},
          {"time-ms", ToMillis(origin.time)},
          {"warehouse", origin.warehouse}};
}

BackupOrigin OriginOf(const json& described) {
  return {described.at("format"), Version(described.at("version").get<int64_t>()),
          FromMillis(described.at("time-ms")), described.at("warehouse")};
}

bool IsBackupName(const std::string& name) {
  const std::string top = name.substr(0, name.find('/'));
  const bool is_below = (top == kBackupLog || top == kBackupWarehouse) && top != name;
  return (is_below || name == kBackupCatalog) && (name + "/").find("/../") == std::string::npos &&
         name.find('\0') == std::string::npos;
}

}  // namespace

std::string BackupOrigin::Encode() const { return Describe(*this).dump(); }
BackupOrigin BackupOrigin::Decode(std::string_view text) { return OriginOf(json::parse(text)); }

void BackupFile::Add(std::string_view bytes) {
  size += bytes.size();
  crc = iceberg::ExtendCrc(crc, bytes);
}

uint64_t BackupIndex::size_bytes() const {
  uint64_t total = 0;
  for (const BackupFile& file : files) total += file.size;
  return total;
}

// The checksum is of the compact text of the rest, whose members are in the order of their names.
std::string BackupIndex::Encode() const {
  json index = Describe(origin);
  json& listed = index["files"] = json::array();
  for (const BackupFile& file : files) {
    listed.push_back({{"name", file.name}, {"size", file.size}, {"crc32c", file.crc}});
  }
  const uint32_t crc = iceberg::ExtendCrc(0, index.dump());
  index["crc32c"] = crc;
  return index.dump() + "\n";
}

BackupIndex BackupIndex::Decode(std::string_view text) {
  const auto limit_depth = [](int depth, json::parse_event_t /*event*/, const json& /*value*/) {
    if (depth > 16) throw Error(ErrorKind::kCorrupt, "it nests too deeply");
    return true;
  };
  try {
    json stored = json::parse(text, limit_depth);
    const json crc = std::move(stored.at("crc32c"));
    stored.erase("crc32c");
    if (crc != iceberg::ExtendCrc(0, stored.dump())) {
      throw Error(ErrorKind::kCorrupt, "it fails its checksum");
    }
    BackupIndex index{OriginOf(stored)};
    for (const json& file : stored.at("files")) {
      index.files.push_back({file.at("name"), file.at("size"), file.at("crc32c")});
      if (IsBackupName(index.files.back().name)) continue;
      throw Error(ErrorKind::kCorrupt, "it names a file outside the backup");
    }
    return index;
  } catch (const json::exception& error) {
    throw Error(ErrorKind::kCorrupt, "{}", error.what());
  }
}

std::string EncodeCatalog(const catalog::Contents& contents) {
  std::string bytes;
  ByteWriter out(bytes);
  out.Varint(contents.pointers.size());
  for (const auto& [table, location] : contents.pointers) {
    out.Sized(table.ns);
    out.Sized(table.name);
    out.Sized(location);
  }
  out.Varint(contents.state.size());
  for (const auto& [key, value] : contents.state) {
    out.Sized(key);
    out.Sized(value);
  }
  return bytes;
}

catalog::Contents DecodeCatalog(std::string_view bytes) {
  catalog::Contents contents;
  ByteReader in(bytes);
  for (uint64_t left = in.Varint(); left > 0; --left) {
    const TableName table{std::string(in.Sized()), std::string(in.Sized())};
    contents.pointers[table] = in.Sized();
  }
  for (uint64_t left = in.Varint(); left > 0; --left) {
    const std::string key(in.Sized());
    contents.state[key] = in.Sized();
  }
  return contents;
}

void ReadInPieces(const ReadableFile& file, const std::function<void(std::string_view)>& visit) {
  const uint64_t size = file.Size();
  std::string piece;
  for (uint64_t at = 0; at < size; at += piece.size()) {
    piece.resize(std::min<uint64_t>(4_MiB, size - at));
    file.ReadAt(at, piece);
    visit(piece);
  }
}

}  // namespace weir::server
