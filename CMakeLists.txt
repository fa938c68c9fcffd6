cmake_minimum_required(VERSION 3.28)
project(weir VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})

# Designated initializers may leave out members that have defaults.
if(WEIR_FUZZ)  # With clang, whose warnings are clang-tidy's to judge.
  add_compile_options(-w -fno-omit-frame-pointer -fsanitize=fuzzer-no-link)
  add_link_options(-fuse-ld=mold)
else()
  add_compile_options(-Wall -Wextra -Wshadow=local -Wno-missing-field-initializers -Werror
                      -fno-omit-frame-pointer)
  add_link_options(-fuse-ld=mold -fno-link-libatomic)
  if(CMAKE_UNITY_BUILD)  # GCC takes each file of a batch for a header that others might include.
    add_compile_options(-Wno-subobject-linkage)
  endif()
endif()
if(WEIR_SANITIZE)
  # GCC's manual advises against -Werror here, since instrumented code draws false warnings.
  add_compile_options(-fsanitize=${WEIR_SANITIZE} -fno-sanitize-recover=all -Wno-error)
  add_link_options(-fsanitize=${WEIR_SANITIZE})
endif()

enable_testing()
include(cmake/Dependencies.cmake)
include(cmake/DuckDb.cmake)
include(cmake/Layers.cmake)
include(cmake/Targets.cmake)

foreach(part IN LISTS WEIR_PARTS)
  add_subdirectory(src/${part})
endforeach()
add_subdirectory(tests)

install(FILES LICENSE deploy/weir.service deploy/weir.toml DESTINATION share/weir)

if(WEIR_SANITIZE STREQUAL thread)
  # Asio has fences, which the sanitizer does not model. Its locks order the same accesses.
  target_compile_options(weir_kafka PRIVATE -Wno-tsan)
endif()
