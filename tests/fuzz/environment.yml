# libFuzzer comes only with clang. The libraries are those of the build environment.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-22=22.1
  - compiler-rt=22.1
