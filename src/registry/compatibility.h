// Whether a consumer with one schema can read what was produced with another, by the rules that
// Confluent's registry applies. docs/registry.md lists them.
#pragma once

#include <string>
#include <vector>

#include "codec/schema_source.h"

namespace weir::registry {

// What stands in the way, at most a few. Empty if nothing does.
using Faults = std::vector<std::string>;
inline constexpr size_t kMaxFaults = 10;

Faults CheckAvro(const codec::WriterSchema& reader, const codec::WriterSchema& writer);
Faults CheckProtobuf(const codec::WriterSchema& reader, const codec::WriterSchema& writer);

// Both have compiled.
Faults CheckJsonSchema(const codec::SchemaText& reader, const codec::SchemaText& writer);

}  // namespace weir::registry
