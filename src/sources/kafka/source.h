// A source that mirrors topics of a Kafka cluster, with their offsets and their groups' positions.
#pragma once

#include <memory>

#include "sources/source.h"

namespace weir::sources::kafka {

// Connects to nothing yet. Throws kInvalid for a wrong option.
std::unique_ptr<Source> MakeSource(const Target& target, const SourceDefinition& definition);

}  // namespace weir::sources::kafka
