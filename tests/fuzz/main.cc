// The program for libFuzzer: weir_fuzz CORPUS/TARGET [-flags] adds the seeds there, and goes on
// from them. With a file in CORPUS/TARGET it runs only that.
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "target.h"

namespace {

void (*run_target)(std::string_view) = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  const std::filesystem::path given = *count > 1 ? (*arguments)[1] : "";
  const std::filesystem::path corpus = is_regular_file(given) ? given.parent_path() : given;
  const weir::fuzz::Targets targets = weir::fuzz::AllTargets();
  for (const weir::fuzz::Target& target : targets) {
    if (target.name != corpus.filename()) continue;
    create_directories(corpus);
    for (size_t i = 0; i < target.seeds.size(); ++i) {
      std::ofstream(corpus / fmt::format("seed-{}", i)) << target.seeds[i];
    }
    run_target = target.run;
    return 0;
  }
  for (const weir::fuzz::Target& target : targets) fmt::println("{}", target.name);
  std::exit(*count > 1 ? 2 : 0);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  run_target({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
