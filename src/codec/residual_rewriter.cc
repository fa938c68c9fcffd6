#include "codec/residual_rewriter.h"

#include <algorithm>
#include <utility>

#include "codec/scalar_text.h"
#include "codec/shuffle.h"

namespace weir::codec {
namespace {

void PrintStep(const Step& step, const ColumnView& column, int64_t slot, std::string& out) {
  if (column.type().nested()) ThrowDamagedResidual("it prints a nested field as one value");
  if (column.IsNull(slot)) {
    out += "null";
  } else if (step.opcode == Opcode::kVerbatim) {
    out += step.verbatim;
  } else if (step.opcode == Opcode::kQuoted) {
    PrintQuoted(column.type(), column.Cell(slot), step.style, step.escaping, out);
  } else {
    PrintScalar(column.type(), column.Cell(slot), step.style, out);
  }
}

bool IsNumberKind(TypeKind kind) { return kind >= TypeKind::kInt && kind <= TypeKind::kDecimal; }

// Joins neighbouring elements that have one program into a run.
class RunJoiner {
 public:
  explicit RunJoiner(ResidualWriter& out) : out_(out) {}

  void Add(std::string_view separator, std::string_view program) {
    if (count_ > 0 && (separator != separator_ || program != program_)) {
      out_.WriteRun({separator_, program_, std::exchange(count_, 0)});
    }
    separator_ = separator;
    program_ = program;
    ++count_;
  }

  void Finish() { out_.WriteRun({separator_, program_, Run::kRest}); }

 private:
  ResidualWriter& out_;
  std::string_view separator_;
  std::string program_ = std::string(2, '\0');  // No literal, and kEnd.
  uint64_t count_ = 0;
};

}  // namespace

void ResidualRewriter::Output::Write(Step step) {
  step.literal = literal;
  writer->Write(step);
  literal.clear();
}

ResidualRewriter::ResidualRewriter(const std::vector<ColumnView>& before,
                                   const std::vector<ColumnView>& after) {
  Index(before, &after, nullptr);
}

bool ResidualRewriter::Index(const std::vector<ColumnView>& before,
                             const std::vector<ColumnView>* after, const ColumnView* scope) {
  bool any_changes = false;
  for (const ColumnView& column : before) {
    const FieldId id = column.field().id;
    const TypeKind kind = column.type().kind;
    Place place{.before = &column, .scope = scope};
    if (after != nullptr) {
      const auto found = std::ranges::find_if(
          *after, [&](const ColumnView& later) { return later.field().Continues(id); });
      if (found != after->end() && found->type().nested() == column.type().nested()) {
        place.after = &*found;
      }
    }
    const bool repeats = kind == TypeKind::kList || kind == TypeKind::kMap;
    place.changes = Index(column.children(), place.after ? &place.after->children() : nullptr,
                          repeats ? &column : scope);
    place.changes |=
        !place.after || place.after->field().id != id || place.after->type().kind != kind;
    any_changes |= place.changes;
    places_.resize(std::max<size_t>(places_.size(), id.value() + 1));
    places_[id.value()] = place;
  }
  return any_changes;
}

const ResidualRewriter::Place& ResidualRewriter::Resolve(FieldId id,
                                                         const ColumnView* scope) const {
  const auto index = static_cast<size_t>(id.value());
  if (index >= places_.size() || places_[index].before == nullptr ||
      places_[index].scope != scope) {
    ThrowDamagedResidual("it refers to a field that is not there");
  }
  return places_[index];
}

std::string_view ResidualRewriter::Rewrite(std::string_view residual, int64_t row) {
  residual_.StartResidual();
  Output out{&residual_};
  Walk(ProgramOf(residual), {.slot = row}, out);
  return residual_.view();
}

void ResidualRewriter::Walk(std::string_view program, Cursor at, Output& out) {
  if (++at.depth > 2 * (kMaxNesting + 1)) ThrowDamagedResidual("it nests too deeply");
  for (ProgramReader in(program);;) {
    const Step step = in.NextStep();
    out.literal += step.literal;
    if (step.opcode == Opcode::kEnd) break;
    if (step.opcode == Opcode::kShuffle) {
      Members(in.NextShuffle(), at, out);
    } else if (step.opcode == Opcode::kRepeat) {
      Elements(in, Resolve(step.field, at.scope), at, out);
    } else {
      Value(step, Resolve(step.field, at.scope), at.slot, out);
    }
  }
  if (out.writer != nullptr) out.Write({});
}

void ResidualRewriter::Value(Step step, const Place& place, int64_t slot, Output& out) {
  if (place.after == nullptr) return PrintStep(step, *place.before, slot, out.literal);
  if (!place.changes) return out.Write(step);

  text_.clear();
  PrintStep(step, *place.before, slot, text_);
  step.field = place.after->field().id;
  if (!IsNumberKind(place.after->type().kind)) step.style = 0;
  reprinted_.clear();
  PrintStep(step, *place.after, slot, reprinted_);
  if (reprinted_ != text_)
    step = {.opcode = Opcode::kVerbatim, .field = step.field, .verbatim = text_};
  out.Write(step);
}

void ResidualRewriter::Members(const Shuffle& shuffle, Cursor at, Output& out) {
  if (out.writer == nullptr) {
    std::vector<std::string_view> programs;
    ReadMembers(shuffle, programs);
    for (size_t i = 0; i < programs.size(); ++i) {
      if (i > 0) out.literal += shuffle.separator;
      Walk(programs[i], at, out);
    }
    return;
  }
  ResidualWriter members;
  ResidualWriter member;
  for (ProgramReader in(shuffle.members); !in.done();) {
    member.StartProgram();
    Output rewritten{&member};
    Walk(in.NextMember(), at, rewritten);
    members.WriteMember(member.view());
  }
  out.writer->WriteShuffle(out.literal, {shuffle.separator, members.view(), shuffle.order});
  out.literal.clear();
}

void ResidualRewriter::Elements(ProgramReader& runs, const Place& list, Cursor at, Output& out) {
  const TypeKind kind = list.before->type().kind;
  if ((kind != TypeKind::kList && kind != TypeKind::kMap) || list.before->IsNull(at.slot)) {
    ThrowDamagedResidual("it repeats no list");
  }
  if (list.after != nullptr)
    out.Write({.opcode = Opcode::kRepeat, .field = list.after->field().id});
  if (!list.changes) {
    for (Run run{.count = 1}; run.count != Run::kRest;) out.writer->WriteRun(run = runs.NextRun());
    return;
  }

  const auto [first, end] = list.before->Span(at.slot);
  ResidualWriter program;
  Output element{list.after != nullptr ? &program : nullptr};
  std::optional<RunJoiner> joiner;
  if (list.after != nullptr) joiner.emplace(*out.writer);
  Cursor inside{list.before, first, at.depth};
  for (Run run{.count = 1}; run.count != Run::kRest;) {
    run = runs.NextRun();
    if (run.count > static_cast<uint64_t>(end - inside.slot)) {
      ThrowDamagedResidual("it has more elements than its list");
    }
    const int64_t stop =
        run.count == Run::kRest ? end : inside.slot + static_cast<int64_t>(run.count);
    for (; inside.slot < stop; ++inside.slot) {
      if (!joiner && inside.slot > first) element.literal += run.separator;
      program.StartProgram();
      Walk(run.program, inside, element);
      if (joiner) joiner->Add(run.separator, program.view());
    }
  }
  if (joiner) joiner->Finish();
  out.literal += element.literal;
}

}  // namespace weir::codec
