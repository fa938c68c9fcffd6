// Makes random JSON records, in the many ways that producers spell them.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <string_view>

namespace weir::codec {

// A key's first letter says what its value usually is: b boolean, i integer, d double, s string,
// t timestamp, o object, and l a list of what the rest of the key says.
class JsonGenerator {
 public:
  explicit JsonGenerator(uint64_t seed);

  std::string Record();

  // With a few bytes changed, added or removed.
  std::string Mutate(std::string json);

  size_t Below(size_t end) { return random_() % end; }

 private:
  bool OneIn(size_t count) { return Below(count) == 0; }
  std::string Pick(std::initializer_list<std::string_view> choices);

  std::string Space();
  std::string Value(std::string_view key, int depth);
  std::string Object(int depth);
  std::string List(std::string_view key, int depth);
  std::string Integer();
  std::string Real();
  std::string String();
  std::string Instant();

  std::mt19937_64 random_;
  size_t spacing_;
  size_t surprise_;  // One value in this many is not of its key's kind.
};

}  // namespace weir::codec
