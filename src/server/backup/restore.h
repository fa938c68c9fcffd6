// Makes a new data directory of a backup, with its warehouse and its catalog anywhere.
#pragma once

#include <functional>
#include <string>

#include "server/admin.h"
#include "server/backup/format.h"

namespace weir::server {

// `place` is from ParsePlace(). Nothing is written unless every file of the backup is sound and the
// directory has never held data. Until the restore has ended, the directory cannot be opened.
// `keep_alive` is called often, and may throw to give up.
BackupIndex Restore(const std::string& place, const JobOptions& target,
                    const std::function<void()>& keep_alive);

}  // namespace weir::server
