#include "codec/residual.h"

#include <limits>

#include "base/error.h"
#include "schema/schema.h"

namespace weir::codec {
namespace {

void ReplaceInProgram(std::string_view program, const std::map<FieldId, Replacement>& fields,
                      size_t depth, ResidualWriter& out) {
  if (depth > kMaxNesting) ThrowDamagedResidual("it nests too deeply");
  ProgramReader in(program);
  while (true) {
    Step step = in.NextStep();
    if (const auto found = fields.find(step.field); found != fields.end()) {
      step.field = found->second.id;
      if (!found->second.keeps_style) step.style = 0;
    }
    out.Write(step);
    if (step.opcode == Opcode::kEnd) return;
    for (bool more = step.opcode == Opcode::kRepeat; more;) {
      const Run run = in.NextRun();
      ResidualWriter element;
      ReplaceInProgram(run.program, fields, depth + 1, element);
      out.WriteRun({run.separator, element.view(), run.count});
      more = run.count != Run::kRest;
    }
  }
}

}  // namespace

void ThrowDamagedResidual(std::string_view detail) {
  throw Error(ErrorKind::kCorrupt, "a row's __residual is damaged: {}", detail);
}

std::string_view ProgramOf(std::string_view residual) {
  if (!residual.starts_with(kResidualVersion)) {
    ThrowDamagedResidual("it is not of version 1, the one that this release reads");
  }
  return residual.substr(1);
}

Step ProgramReader::NextStep() try {
  Step step{.literal = in_.Sized(), .opcode = static_cast<Opcode>(in_.Fixed<uint8_t>())};
  if (step.opcode == Opcode::kEnd) {
    if (!in_.done()) throw Error(ErrorKind::kCorrupt, "it goes on after its end");
    return step;
  }
  if (step.opcode > Opcode::kRepeat) throw Error(ErrorKind::kCorrupt, "an opcode is unknown");
  constexpr uint64_t kMaxId = std::numeric_limits<int32_t>::max();
  step.field = FieldId(static_cast<int32_t>(std::min(in_.Varint(), kMaxId)));
  if (step.opcode == Opcode::kBare || step.opcode == Opcode::kQuoted) step.style = in_.Varint();
  if (step.opcode == Opcode::kQuoted) step.escaping = static_cast<Escaping>(in_.Varint());
  if (step.opcode == Opcode::kVerbatim) step.verbatim = in_.Sized();
  return step;
} catch (const Error& error) {
  ThrowDamagedResidual(error.what());
}

Run ProgramReader::NextRun() try {
  return {.separator = in_.Sized(), .program = in_.Sized(), .count = in_.Varint()};
} catch (const Error& error) {
  ThrowDamagedResidual(error.what());
}

std::string ReplaceFields(std::string_view residual, const std::map<FieldId, Replacement>& fields) {
  ResidualWriter out;
  out.StartResidual();
  if (residual != kNullResidual) ReplaceInProgram(ProgramOf(residual), fields, 0, out);
  return std::string(out.view());
}

}  // namespace weir::codec
