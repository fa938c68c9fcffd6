// The few primitives that logins need, from OpenSSL and ICU. All take and give bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "access/scram.h"
#include "base/text.h"

namespace weir::access {

std::string RandomBytes(size_t count);

// Positive, and too large to meet a reserved id or to come twice.
int64_t RandomId();

std::string Digest(ScramHash hash, std::string_view bytes);
std::string Hmac(ScramHash hash, std::string_view key, std::string_view bytes);
std::string Pbkdf2(ScramHash hash, std::string_view password, std::string_view salt,
                   int iterations);

// In a time that does not depend on where they differ.
bool SameSecret(std::string_view a, std::string_view b);

// RFC 4013. As in PostgreSQL, a password that it does not allow is used as it is.
std::string SaslPrep(std::string_view password);

// A new token: `prefix`, and 256 random bits in hexadecimal.
std::string NewSecret(std::string_view prefix);

// What is kept of a token. Tokens cannot be guessed, so a quick hash will do.
inline std::string Fingerprint(std::string_view secret) {
  return ToBase64(Digest(ScramHash::kSha256, secret));
}

}  // namespace weir::access
