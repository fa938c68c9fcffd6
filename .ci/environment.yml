# clang-format and clang-tidy, pinned because their verdicts change between releases.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22.1
  - clang-22=22.1 # for the compiler's own headers
