# Run by an install, after the libraries are in place. Gives each package that is in them, or is
# compiled into the program, a line in licenses/index.txt and a directory with its licence texts.
cmake_policy(VERSION 3.28)
set(header_only cli11 libboost-headers nlohmann_json tomlplusplus)

file(REAL_PATH "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}" root)  # RELATIVE, below, needs an absolute path.
file(GLOB libraries RELATIVE "${root}/lib/weir" "${root}/lib/weir/*")
list(TRANSFORM libraries REPLACE "[+.]" "\\\\\\0")
list(JOIN libraries "|" any_library)

set(index "")
file(GLOB records "${WEIR_ENVIRONMENT}/conda-meta/*.json")
foreach(record IN LISTS records)
  file(READ "${record}" json)
  string(JSON name GET "${json}" name)
  if(NOT name IN_LIST header_only AND NOT json MATCHES "\"lib/(${any_library})\"")
    continue()
  endif()
  string(JSON version GET "${json}" version)
  string(JSON license GET "${json}" license)
  string(APPEND index "${name} ${version}: ${license}\n")

  # The texts are only in micromamba's cache, and some packages have none.
  string(JSON unpacked GET "${json}" extracted_package_dir)
  if(EXISTS "${unpacked}/info/licenses")
    file(COPY "${unpacked}/info/licenses/" DESTINATION "${root}/share/weir/licenses/${name}")
  elseif(NOT EXISTS "${unpacked}")
    message(WARNING "The licence texts of ${name} are left out, since ${unpacked} is gone.")
  endif()
endforeach()
file(WRITE "${root}/share/weir/licenses/index.txt" "${index}")
