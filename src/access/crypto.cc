#include "access/crypto.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <unicode/usprep.h>
#include <unicode/ustring.h>

#include <algorithm>
#include <memory>

#include "base/bytes.h"

namespace weir::access {
namespace {

const EVP_MD* MethodOf(ScramHash hash) {
  return hash == ScramHash::kSha256 ? EVP_sha256() : EVP_sha512();
}

std::string RoomFor(ScramHash hash) {
  return std::string(static_cast<size_t>(EVP_MD_get_size(MethodOf(hash))), '\0');
}

const unsigned char* In(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

unsigned char* Out(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }

int SizeOf(const auto& bytes) { return static_cast<int>(bytes.size()); }

void RequireOpenSsl(bool succeeded) {
  if (!succeeded) throw Error(ErrorKind::kUnavailable, "the cryptographic library failed");
}

}  // namespace

std::string RandomBytes(size_t count) {
  std::string bytes(count, '\0');
  RequireOpenSsl(RAND_bytes(Out(bytes), SizeOf(bytes)) == 1);
  return bytes;
}

int64_t RandomId() {
  const auto bits = LoadBigEndian<uint64_t>(RandomBytes(sizeof(uint64_t)).data());
  return static_cast<int64_t>((bits >> 2U) | (uint64_t{1} << 62U));
}

std::string Digest(ScramHash hash, std::string_view bytes) {
  std::string digest = RoomFor(hash);
  RequireOpenSsl(
      EVP_Digest(bytes.data(), bytes.size(), Out(digest), nullptr, MethodOf(hash), nullptr) == 1);
  return digest;
}

std::string Hmac(ScramHash hash, std::string_view key, std::string_view bytes) {
  std::string code = RoomFor(hash);
  RequireOpenSsl(HMAC(MethodOf(hash), key.data(), SizeOf(key), In(bytes), bytes.size(), Out(code),
                      nullptr) != nullptr);
  return code;
}

std::string Pbkdf2(ScramHash hash, std::string_view password, std::string_view salt,
                   int iterations) {
  std::string key = RoomFor(hash);
  RequireOpenSsl(PKCS5_PBKDF2_HMAC(password.data(), SizeOf(password), In(salt), SizeOf(salt),
                                   iterations, MethodOf(hash), SizeOf(key), Out(key)) == 1);
  return key;
}

bool SameSecret(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::string SaslPrep(std::string_view password) {
  std::string given(password);
  if (std::ranges::all_of(given, [](unsigned char c) { return c < 0x80; })) return given;

  // Each of ICU's calls does nothing once `status` holds a failure.
  constexpr size_t kMostGrowth = 18;  // Of one character, under NFKC.
  UErrorCode status = U_ZERO_ERROR;
  const std::unique_ptr<UStringPrepProfile, void (*)(UStringPrepProfile*)> profile(
      usprep_openByType(USPREP_RFC4013_SASLPREP, &status), usprep_close);
  std::u16string wide(given.size(), 0);
  std::u16string prepared(given.size() * kMostGrowth, 0);
  std::string narrow(prepared.size() * 3, '\0');
  int32_t size = 0;
  u_strFromUTF8(wide.data(), SizeOf(wide), &size, given.data(), SizeOf(given), &status);
  size = usprep_prepare(profile.get(), wide.data(), size, prepared.data(), SizeOf(prepared),
                        USPREP_DEFAULT, nullptr, &status);
  u_strToUTF8(narrow.data(), SizeOf(narrow), &size, prepared.data(), size, &status);
  if (U_FAILURE(status) || size == 0) return given;
  narrow.resize(static_cast<size_t>(size));
  return narrow;
}

std::string NewSecret(std::string_view prefix) {
  std::string secret(prefix);
  AppendHex(RandomBytes(32), secret);
  return secret;
}

}  // namespace weir::access
