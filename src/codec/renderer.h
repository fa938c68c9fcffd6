// Turns rows back into the records that they were decoded from, byte for byte.
//
// A row of a JSON table that has no residual was written by SQL, and reads as a JSON object.
#pragma once

#include <cstdint>
#include <memory>

#include "codec/decoder.h"
#include "codec/record_batch.h"

namespace weir::codec {

// Not thread-safe.
class Renderer {
 public:
  // `rows` has all the fields of `layout`, the one that they were written with or a later one that
  // only adds fields.
  Renderer(const Layout& layout, Batch rows);
  ~Renderer();

  // The record's timestamp, key, value and headers, valid until the next call. The caller sets
  // its offset_delta.
  Record& Render(int64_t row);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace weir::codec
