#include "cli/files/file_names.h"

#include <glob.h>
#include <unistd.h>

#include <memory>
#include <span>

#include "base/error.h"

namespace weir::cli {
namespace {

void AddMatchingFiles(const std::string& pattern, std::vector<std::string>& paths) {
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  const int status = glob(pattern.c_str(), GLOB_MARK | GLOB_ERR, nullptr, &found);
  if (status != 0 && status != GLOB_NOMATCH) {
    throw Error(ErrorKind::kNotFound, "cannot read a directory of {}", pattern);
  }
  const size_t before = paths.size();
  for (const std::string_view path : std::span(found.gl_pathv, found.gl_pathc)) {
    if (!path.ends_with('/')) paths.emplace_back(path);
  }
  if (paths.size() == before) throw Error(ErrorKind::kNotFound, "no file matches {}", pattern);
}

}  // namespace

std::vector<std::string> ExpandFileNames(const std::vector<std::string>& arguments) {
  std::vector<std::string> paths;
  for (const std::string& argument : arguments) {
    if (argument.find_first_of("*?[") == std::string::npos || access(argument.c_str(), F_OK) == 0) {
      paths.push_back(argument);
    } else {
      AddMatchingFiles(argument, paths);
    }
  }
  return paths;
}

}  // namespace weir::cli
