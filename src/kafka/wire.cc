#include "kafka/wire.h"

#include <algorithm>

#include "base/error.h"
#include "base/units.h"
#include "codec/record_batch.h"

namespace weir::kafka {
namespace {

constexpr size_t kMaxStringBytes = std::numeric_limits<int16_t>::max();

// Below this, copying a batch costs less than one more part in the write.
constexpr size_t kMinSharedBytes = 4_KiB;

}  // namespace

void WireReader::Visit(queue::Isolation& value) {
  const auto level = in_.Fixed<uint8_t>();
  if (level > 1) throw Error(ErrorKind::kInvalid, "there is no isolation level {}", level);
  value = static_cast<queue::Isolation>(level);
}

void WireReader::Visit(Uuid& value) {
  std::ranges::copy(in_.Bytes(value.bytes.size()), value.bytes.begin());
}

void WireReader::Visit(std::string& value) {
  std::optional<std::string> nullable;
  Visit(nullable);
  if (!nullable) throw Error(ErrorKind::kInvalid, "a string that cannot be null is null");
  value = std::move(*nullable);
}

void WireReader::Visit(std::optional<std::string>& value) {
  const std::optional<size_t> size = ReadLength(false);
  if (size > kMaxStringBytes) throw Error(ErrorKind::kOverLimit, "a string has {} bytes", *size);
  value = size ? std::optional<std::string>(in_.Bytes(*size)) : std::nullopt;
}

void WireReader::SkipTags() {
  if (!flexible_) return;
  for (uint64_t left = in_.Varint(); left > 0; --left) {
    in_.Varint();
    in_.Sized();
  }
}

std::optional<size_t> WireReader::ReadLength(bool wide) {
  int64_t length = 0;
  if (flexible_) {
    length = static_cast<int64_t>(in_.Varint() - 1);
  } else {
    length = wide ? in_.Fixed<int32_t>() : in_.Fixed<int16_t>();
  }
  if (length == -1) return std::nullopt;
  if (length < 0 || std::cmp_greater(length, in_.rest().size())) {
    throw Error(ErrorKind::kInvalid, "a length is {}, with {} bytes left", length,
                in_.rest().size());
  }
  return length;
}

std::optional<size_t> WireReader::ReadCount() {
  const std::optional<size_t> count = ReadLength(true);
  elements_ += count.value_or(0);
  if (elements_ > kMaxRequestElements) {
    throw Error(ErrorKind::kOverLimit, "its arrays have more than {} elements",
                kMaxRequestElements);
  }
  return count;
}

std::string_view WireReader::ReadBytes() { return in_.Bytes(ReadLength(true).value_or(0)); }

size_t Frame::size() const {
  size_t total = own.size();
  for (const auto& [position, bytes] : shared) total += bytes.size();
  return total;
}

void Frame::AppendParts(std::vector<std::string_view>& parts) const {
  size_t from = 0;
  for (const auto& [position, bytes] : shared) {
    parts.push_back(std::string_view(own).substr(from, position - from));
    parts.push_back(bytes.view());
    from = position;
  }
  if (from < own.size()) parts.push_back(std::string_view(own).substr(from));
}

void WireWriter::Visit(Uuid& value) { frame_.own.append(value.bytes.begin(), value.bytes.end()); }

void WireWriter::Visit(std::string_view value) {
  // Only an error message that quotes a client's text can be longer.
  const std::string_view text = value.substr(0, kMaxStringBytes);
  WriteLength(static_cast<int64_t>(text.size()), false);
  out().Bytes(text);
}

void WireWriter::Visit(std::optional<std::string>& value) {
  value ? Visit(*value) : WriteLength(-1, false);
}

void WireWriter::Visit(Bytes& value) {
  WriteLength(static_cast<int64_t>(value.value.size()), true);
  out().Bytes(value.value);
}

void WireWriter::Visit(queue::Batches& batches) {
  size_t total = 0;
  for (const queue::ServedBatch& batch : batches) total += batch.wire.size();
  WriteLength(static_cast<int64_t>(total), true);
  for (const queue::ServedBatch& batch : batches) {
    out().Bytes(batch.wire.view().substr(0, codec::kBatchHeaderBytes));
    codec::PlaceBatch(std::span(frame_.own).last(codec::kBatchHeaderBytes), batch.base,
                      kLeaderEpoch);
    const std::string_view rest = batch.wire.view().substr(codec::kBatchHeaderBytes);
    if (rest.size() < kMinSharedBytes) {
      out().Bytes(rest);
    } else {
      frame_.shared.emplace_back(frame_.own.size(), batch.wire.Slice(rest));
    }
  }
}

void WireWriter::WriteLength(int64_t length, bool wide) {
  if (flexible_) return out().Varint(length + 1);
  if (wide) return out().Fixed<int32_t>(static_cast<int32_t>(length));
  out().Fixed<int16_t>(static_cast<int16_t>(length));
}

}  // namespace weir::kafka
