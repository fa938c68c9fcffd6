# How a part and its tests become targets.

# Headers that most files include are compiled once: for the parts, and again with GoogleTest.
# Arrow's are left out: loading them would cost every file more than it saves those that use them.
set(common_headers
    <algorithm> <atomic> <chrono> <condition_variable> <deque> <functional> <map> <memory> <mutex>
    <optional> <set> <span> <string> <thread> <unordered_map> <variant> <vector> <fmt/format.h>)
file(CONFIGURE OUTPUT empty.cc CONTENT "")
add_library(common_pch OBJECT ${CMAKE_BINARY_DIR}/empty.cc)
target_precompile_headers(common_pch PRIVATE ${common_headers})

# Tests compile twice as fast without optimization, and what they test is optimized all the same.
add_library(test_pch OBJECT ${CMAKE_BINARY_DIR}/empty.cc)
target_compile_options(test_pch PRIVATE -O0)
target_precompile_headers(test_pch PRIVATE ${common_headers} <gmock/gmock.h> <gtest/gtest.h>)

# With CMAKE_UNITY_BUILD, compiles the files of each directory in even batches, each as one text.
# Most of a file's cost is outside headers and their templates, which a batch pays for once.
# tools/private_names.py sees to it that the files of a directory do not mistake each other's names.
function(weir_batch target)
  set(most_files 20)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  set(directories "")
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME directory)
    list(APPEND directories ${directory}_)
    list(APPEND files_of_${directory}_ ${source})
  endforeach()
  list(REMOVE_DUPLICATES directories)
  foreach(directory IN LISTS directories)
    list(LENGTH files_of_${directory} files)
    math(EXPR batches "(${files} + ${most_files} - 1) / ${most_files}")
    set(place 0)
    foreach(source IN LISTS files_of_${directory})
      math(EXPR batch "${place} * ${batches} / ${files}")
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${directory}${batch})
      math(EXPR place "${place} + 1")
    endforeach()
  endforeach()
endfunction()

# weir_part(name SOURCES ... [USES parts below] [LINKS outside libraries])
function(weir_part part)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;LINKS")
  set(target weir_${part})
  set(checked ${CMAKE_CURRENT_BINARY_DIR}/includes.checked)
  add_library(${target} STATIC ${arg_SOURCES})
  # A target of its own, or the part would not start to compile until those below it are linked.
  add_custom_target(${target}_layering DEPENDS ${checked})
  add_dependencies(${target} ${target}_layering)
  add_custom_command(
    OUTPUT ${checked}
    COMMAND ${CMAKE_COMMAND} -DPART=${part} -P ${PROJECT_SOURCE_DIR}/cmake/CheckIncludes.cmake
    COMMAND ${CMAKE_COMMAND} -E touch ${checked}
    DEPENDS ${arg_SOURCES} ${PROJECT_SOURCE_DIR}/cmake/Layers.cmake
    COMMENT "Checking that ${part}/ includes only lower layers")
  foreach(used IN LISTS arg_USES)
    if(NOT used IN_LIST WEIR_BELOW_${part})
      message(FATAL_ERROR "${part}/ may not use ${used}/: see cmake/Layers.cmake")
    endif()
    target_link_libraries(${target} PUBLIC weir_${used})
  endforeach()
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE ${arg_LINKS})
  if(WEIR_FUZZ AND part MATCHES "^(base|schema|codec)$")
    # Fuzzing spends most of its time in these. To optimize all would make the build much slower.
    target_compile_options(${target} PRIVATE -O1)
  else()
    target_precompile_headers(${target} REUSE_FROM common_pch)
  endif()
  weir_batch(${target})
endfunction()

# weir_test(name SOURCES ... LINKS ...) makes the program `name_test`.
function(weir_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINKS")
  add_executable(${name}_test ${arg_SOURCES})
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE weir_test_support ${arg_LINKS} gmock_main gmock gtest)
  target_precompile_headers(${name}_test REUSE_FROM test_pch)
  weir_batch(${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900)
endfunction()
