// Gives a command its connection: to a server at a URL, to the one that holds a data directory, or
// to one that runs inside this process because no other does.
//
// Commands on one directory share whichever server is there, so they can form a pipeline. Each
// holds a shared lock on the directory itself while connected. The command with the server inside
// takes that lock exclusively before it stops: it waits for its guests, and later commands wait for
// it and then take its place.
#pragma once

#include <functional>

#include "cli/connection.h"
#include "cli/settings.h"

namespace weir::cli {

// What to do about a data directory that does not exist yet.
enum class IfMissing { kCreate, kFail };

// Once `work` has returned or thrown, a server inside this process is flushed and stopped.
void WithConnection(const Target& target, IfMissing if_missing,
                    const std::function<void(Connection&)>& work);

}  // namespace weir::cli
