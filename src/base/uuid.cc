#include "base/uuid.h"

#include <sys/random.h>

#include <charconv>

#include "base/error.h"

namespace weir {
namespace {

// Requests of up to 256 bytes are neither cut short nor interrupted.
void FillRandom(void* out, size_t size) {
  WEIR_ASSERT(getrandom(out, size, 0) == static_cast<ssize_t>(size));
}

bool DashPrecedes(size_t byte) { return byte == 4 || byte == 6 || byte == 8 || byte == 10; }

}  // namespace

uint64_t RandomBits() {
  uint64_t bits = 0;
  FillRandom(&bits, sizeof bits);
  return bits;
}

Uuid Uuid::Random() {
  Uuid uuid;
  FillRandom(uuid.bytes.data(), uuid.bytes.size());
  uuid.bytes[6] = (uuid.bytes[6] & 0x0fU) | 0x40U;
  uuid.bytes[8] = (uuid.bytes[8] & 0x3fU) | 0x80U;
  return uuid;
}

Uuid Uuid::Parse(std::string_view text) {
  Uuid uuid;
  bool valid = text.size() == 36;
  const char* at = text.data();
  for (size_t i = 0; valid && i < uuid.bytes.size(); ++i, at += 2) {
    if (DashPrecedes(i)) valid = *at++ == '-';
    valid = valid && std::from_chars(at, at + 2, uuid.bytes[i], 16).ptr == at + 2;
  }
  if (!valid) throw Error(ErrorKind::kInvalid, "\"{}\" is not a UUID", text);
  return uuid;
}

std::string Uuid::ToString() const {
  std::string text;
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (DashPrecedes(i)) text += '-';
    text += fmt::format("{:02x}", bytes[i]);
  }
  return text;
}

}  // namespace weir
