# Every library comes from the one environment that CMAKE_PREFIX_PATH names, so one include
# directory and plain library names find them all, and every target compiles with the same flags.
# That is what lets the targets share precompiled headers.

set(WEIR_ENVIRONMENT ${CMAKE_PREFIX_PATH})
if(NOT EXISTS ${WEIR_ENVIRONMENT}/include/arrow/api.h)
  message(FATAL_ERROR "No build environment at '${WEIR_ENVIRONMENT}'. Run `make`, which creates it.")
endif()

include_directories(SYSTEM ${WEIR_ENVIRONMENT}/include)
link_directories(${WEIR_ENVIRONMENT}/lib)
add_link_options(-pthread LINKER:--as-needed)
set(CMAKE_BUILD_RPATH ${WEIR_ENVIRONMENT}/lib)
set(CMAKE_INSTALL_RPATH $ORIGIN/../lib/weir)
