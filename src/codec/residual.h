// The stored form of a residual: a record's text, with references in place of its values.
//
//   residual = version (1), program
//   program  = steps, the last of which is kEnd
//   step     = literal (sized), opcode (a byte), operands
//
// Numbers are varints, and "sized" is a varint length and that many bytes. Residuals are kept for
// ever: opcodes may be added, and none may change. docs/json.md has an example.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/error.h"
#include "base/ids.h"
#include "codec/byte_buffer.h"
#include "codec/string_text.h"
#include "codec/style.h"

namespace weir::codec {

inline constexpr char kResidualVersion = 1;

enum class Opcode : uint8_t {
  kEnd = 0,
  kBare = 1,      // field id, style: the value's text, or null.
  kQuoted = 2,    // field id, style, escaping: the value's text as a string, or null.
  kVerbatim = 3,  // field id, text (sized): how a value was written that no style prints.
  kRepeat = 4,    // field id, runs: the elements of a list, or the entries of a map.
  kShuffle = 5,   // separator, members, order (each sized): the members of an object.
};

// The residual of a record whose value is null: the version, and no program.
inline constexpr std::string_view kNullResidual(&kResidualVersion, 1);

// A `__residual` that starts with this is no program, but a note that a keyed table keeps with the
// row. The codec passes it on as it is, and prints the row as one that has no residual.
inline constexpr char kNoteMarker = 0;

inline bool IsNote(std::string_view residual) { return residual.starts_with(kNoteMarker); }

// Stored as separator (sized), program (sized), count. The program prints one element, and the
// separator precedes each but the first of the list.
struct Run {
  // The count of the last run, which takes whatever elements remain. So lists that differ only in
  // length share a residual.
  static constexpr uint64_t kRest = 0;

  std::string_view separator;
  std::string_view program;
  uint64_t count = kRest;
};

// Each member is a sized program that prints a key and its value. They are printed in the order
// that codec/shuffle.h reads, with the separator between them.
struct Shuffle {
  std::string_view separator;
  std::string_view members;
  std::string_view order;
};

struct Step {
  std::string_view literal;
  Opcode opcode = Opcode::kEnd;
  FieldId field;
  Style style = 0;
  Escaping escaping = 0;
  std::string_view verbatim;
};

class ResidualWriter {
 public:
  std::string_view view() const { return bytes_.view(); }

  void StartResidual() {
    StartProgram();
    bytes_.Append(kNullResidual);
  }
  void StartProgram() { bytes_.Truncate(0); }

  // Runs follow a kRepeat.
  [[gnu::always_inline]] void Write(const Step& step) {
    char* at = bytes_.Room(step.literal.size() + step.verbatim.size() + kMaxOperandBytes);
    at = PutSized(at, step.literal);
    *at++ = static_cast<char>(step.opcode);
    if (step.opcode != Opcode::kEnd) at = PutVarint(at, static_cast<uint64_t>(step.field.value()));
    if (step.opcode == Opcode::kBare) at = PutVarint(at, step.style);
    if (step.opcode == Opcode::kQuoted) at = PutVarint(PutVarint(at, step.style), step.escaping);
    if (step.opcode == Opcode::kVerbatim) at = PutSized(at, step.verbatim);
    bytes_.KeepUpTo(at);
  }

  void WriteRun(const Run& run) {
    char* at = bytes_.Room(run.separator.size() + run.program.size() + kMaxOperandBytes);
    bytes_.KeepUpTo(PutVarint(PutSized(PutSized(at, run.separator), run.program), run.count));
  }

  void WriteShuffle(std::string_view literal, const Shuffle& shuffle) {
    char* at = bytes_.Room(literal.size() + shuffle.separator.size() + shuffle.members.size() +
                           shuffle.order.size() + kMaxOperandBytes);
    at = PutSized(at, literal);
    *at++ = static_cast<char>(Opcode::kShuffle);
    at = PutSized(PutSized(at, shuffle.separator), shuffle.members);
    bytes_.KeepUpTo(PutSized(at, shuffle.order));
  }

  void WriteMember(std::string_view program) {
    bytes_.KeepUpTo(PutSized(bytes_.Room(program.size() + kMaxOperandBytes), program));
  }

 private:
  static constexpr size_t kMaxOperandBytes = 48;

  static char* PutVarint(char* at, uint64_t value) {
    for (; value >= 0x80; value >>= 7U) *at++ = static_cast<char>(value | 0x80U);
    *at++ = static_cast<char>(value);
    return at;
  }
  static char* PutSized(char* at, std::string_view bytes) {
    return ByteBuffer::Put(PutVarint(at, bytes.size()), bytes);
  }

  ByteBuffer bytes_;
};

[[noreturn]] void ThrowDamagedResidual(std::string_view detail);

// Throws kCorrupt for a version that this release does not know. Empty for a null value.
std::string_view ProgramOf(std::string_view residual);

// Throws kCorrupt for what is not a program.
class ProgramReader {
 public:
  explicit ProgramReader(std::string_view program) : in_(program) {}

  // The operands of a kShuffle are left for NextShuffle().
  Step NextStep();
  Run NextRun();
  Shuffle NextShuffle();

  // Of a shuffle's members.
  std::string_view NextMember();
  bool done() const { return in_.done(); }

 private:
  ByteReader in_;
};

// Inline, since a replay spends a tenth of its time here.
[[gnu::always_inline]] inline Step ProgramReader::NextStep() try {
  Step step{.literal = in_.Sized(), .opcode = static_cast<Opcode>(in_.Fixed<uint8_t>())};
  if (step.opcode == Opcode::kEnd) {
    if (!in_.done()) throw Error(ErrorKind::kCorrupt, "it goes on after its end");
    return step;
  }
  if (step.opcode == Opcode::kShuffle) return step;
  if (step.opcode > Opcode::kShuffle) throw Error(ErrorKind::kCorrupt, "an opcode is unknown");
  constexpr uint64_t kMaxId = std::numeric_limits<int32_t>::max();
  step.field = FieldId(static_cast<int32_t>(std::min(in_.Varint(), kMaxId)));
  if (step.opcode == Opcode::kBare || step.opcode == Opcode::kQuoted) step.style = in_.Varint();
  if (step.opcode == Opcode::kQuoted) step.escaping = static_cast<Escaping>(in_.Varint());
  if (step.opcode == Opcode::kVerbatim) step.verbatim = in_.Sized();
  return step;
} catch (const Error& error) {
  ThrowDamagedResidual(error.what());
}

}  // namespace weir::codec
