# Run as a script with -DPART=name. Fails if that part includes a header of one that is not below it.
cmake_minimum_required(VERSION 3.28)
include(${CMAKE_CURRENT_LIST_DIR}/Layers.cmake)

file(GLOB_RECURSE files ${CMAKE_CURRENT_LIST_DIR}/../src/${PART}/*.h
     ${CMAKE_CURRENT_LIST_DIR}/../src/${PART}/*.cc)
foreach(file IN LISTS files)
  file(STRINGS ${file} includes REGEX "^#include \"")
  foreach(include IN LISTS includes)
    string(REGEX REPLACE "^#include \"([^/\"]*).*" "\\1" used "${include}")
    if(NOT used STREQUAL PART AND NOT used IN_LIST WEIR_BELOW_${PART})
      message(SEND_ERROR "${file}: ${include}: ${used}/ is not below ${PART}/ in cmake/Layers.cmake")
    endif()
  endforeach()
endforeach()
