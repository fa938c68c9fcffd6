#include "codec/residual.h"

#include "base/error.h"
#include "schema/schema.h"

namespace weir::codec {

void ThrowDamagedResidual(std::string_view detail) {
  throw Error(ErrorKind::kCorrupt, "a row's __residual is damaged: {}", detail);
}

std::string_view ProgramOf(std::string_view residual) {
  if (!residual.starts_with(kResidualVersion)) {
    ThrowDamagedResidual("it is not of version 1, the one that this release reads");
  }
  return residual.substr(1);
}

Run ProgramReader::NextRun() try {
  return {.separator = in_.Sized(), .program = in_.Sized(), .count = in_.Varint()};
} catch (const Error& error) {
  ThrowDamagedResidual(error.what());
}

Shuffle ProgramReader::NextShuffle() try {
  return {.separator = in_.Sized(), .members = in_.Sized(), .order = in_.Sized()};
} catch (const Error& error) {
  ThrowDamagedResidual(error.what());
}

std::string_view ProgramReader::NextMember() try {
  return in_.Sized();
} catch (const Error& error) {
  ThrowDamagedResidual(error.what());
}

}  // namespace weir::codec
