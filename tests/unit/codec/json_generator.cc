#include "json_generator.h"

#include <fmt/format.h>

#include <cmath>

namespace weir::codec {

JsonGenerator::JsonGenerator(uint64_t seed)
    : random_(seed), spacing_(Below(3)), surprise_(OneIn(2) ? 40 : 400) {}

std::string JsonGenerator::Pick(std::initializer_list<std::string_view> choices) {
  return std::string(choices.begin()[Below(choices.size())]);
}

std::string JsonGenerator::Space() {
  return spacing_ < 2 ? std::string(spacing_, ' ') : Pick({"", "", " ", "\n  ", "\t", "\r\n"});
}

std::string JsonGenerator::Record() {
  std::string json = Space();
  json += Object(0);
  return json += Space();
}

std::string JsonGenerator::Value(std::string_view key, int depth) {
  if (OneIn(10)) return "null";
  if (OneIn(surprise_)) return Value(Pick({"b", "i", "d", "d", "s", "s", "o", "li"}), depth);
  switch (key[0]) {
    case 'b':
      return Pick({"true", "false"});
    case 'i':
      return Integer();
    case 'd':
      return Real();
    case 't':
      return Instant();
    case 'o':
      return Object(depth + 1);
    case 'l':
      return List(key.substr(1), depth + 1);
    default:
      return String();
  }
}

std::string JsonGenerator::Object(int depth) {
  std::string json = "{";
  for (size_t left = depth > 2 ? 0 : Below(depth == 0 ? 8 : 4); left > 0; --left) {
    const std::string key = Pick({"b", "i", "i2", "i.x", "d", "dD", "dd", "s", "s\\u00e9", "sé",
                                  "t", "o", "li", "ld", "ls", "lt", "lo", "lli"});
    for (const std::string& part : {Space(), '"' + key + '"', Space(), std::string(":"), Space(),
                                    Value(key, depth), Space()}) {
      json += part;
    }
    if (left > 1) json += ',';
  }
  return json + Space() + "}";
}

std::string JsonGenerator::List(std::string_view key, int depth) {
  std::string json = "[" + Space();
  for (size_t left = Below(5); left > 0; --left) {
    json += Value(key, depth);
    if (OneIn(10)) json += Space();
    if (left > 1) json += "," + Space();
  }
  return json + "]";
}

std::string JsonGenerator::Integer() {
  if (OneIn(surprise_)) {
    return Pick({"-0", "9007199254740993", "-9223372036854775808", "9223372036854775807",
                 "9223372036854775808", "1152921504606846976", "123456789012345678901234567890"});
  }
  const auto bits = static_cast<int64_t>(random_());
  return std::to_string(bits >> (12 + Below(52)));
}

std::string JsonGenerator::Real() {
  if (OneIn(8)) return Integer();
  if (OneIn(8)) {
    return Pick({"0.0", "-0.0", "0e0", "1E+2", "1.0E7", "1e-07", "10e1", "0.1e1", "1e007",
                 "4.9e-324", "0.001", "0.0001", "9999999.0",
                 "0.1000000000000000055511151231257827"});
  }
  const double mantissa = static_cast<double>(Below(2000)) - 1000;
  const double value = mantissa * std::pow(10.0, static_cast<double>(Below(24)) - 14);
  return fmt::format(fmt::runtime(Pick({"{}", "{}", "{:.2f}", "{:f}", "{:e}", "{:.3E}", "{:.17g}",
                                        "{:g}", "{:.1f}"})),
                     value);
}

std::string JsonGenerator::String() {
  std::string json = "\"";
  for (size_t left = Below(5); left > 0; --left) {
    json += OneIn(3) ? Pick({"\\\"", "\\\\", "\\/", "\\n", "\\b", "\\u0008", "\\u0000", "\\u00e9",
                             "\\u00E9", "\\u003c", "\\u0027", "\\u2028", "\\ud83d\\ude00",
                             "\\u0041", "\\u007f", "\\u0022", "\\u005c", "\\u002f", "\\\\u0041"})
                     : Pick({"word", " ", "/", "<", "é", "€", "😀", "\xe2\x80\xa8", "]}",
                             ",:", "\x7f", "a rather longer run of plain text, over 32 bytes"});
  }
  return json + "\"";
}

std::string JsonGenerator::Instant() {
  const std::string date =
      Pick({"0001-01-02", "1969-12-31", "1970-01-01", "2024-02-29", "9999-12-30"});
  const std::string clock = Pick({"00:00", "23:59:59", "12:00:00.0", "00:00:00.120",
                                  "23:59:59.999999", "01:02:03,4", "01:02:03.000001000"});
  const std::string zone =
      Pick({"Z", "Z", "z", "+00:00", "-00:00", "+0530", "-08", "\\u002B23:59"});
  return '"' + date + Pick({"T", "T", " ", "t"}) + clock + zone + '"';
}

std::string JsonGenerator::Mutate(std::string json) {
  using namespace std::string_view_literals;
  constexpr std::string_view kBytes = "{}[]\",:\\ \n0159.eE+-ntfu\xc3\xa9\f\x1a\0"sv;
  for (size_t left = 1 + Below(2); left > 0 && !json.empty(); --left) {
    const size_t at = Below(json.size());
    const size_t removed = Below(3);
    const size_t added = Below(2);
    json.replace(at, removed, added, kBytes[Below(kBytes.size())]);
  }
  return json;
}

}  // namespace weir::codec
