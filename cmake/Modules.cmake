# Headers that nearly every file needs are compiled once.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/precompiled.cpp CONTENT "")
add_library(axcheck_precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(axcheck_precompiled PUBLIC Boost::headers fmt::fmt)
target_precompile_headers(axcheck_precompiled PRIVATE
  <algorithm> <array> <cmath> <expected> <filesystem> <functional> <map> <memory> <numeric> <optional> <ranges> <set>
  <span> <string> <unordered_map> <unordered_set> <variant> <vector>
  <boost/container/small_vector.hpp> <boost/container/static_vector.hpp> <fmt/format.h> <fmt/ranges.h>)

function(axcheck_use_precompiled_headers target)
  target_precompile_headers(${target} REUSE_FROM axcheck_precompiled)
endfunction()

# axcheck_module(NAME DIRECTORY [PUBLIC libraries...] [PRIVATE libraries...])
#
# Builds every source in DIRECTORY as axcheck_NAME, with its headers at "axcheck/NAME/...". Each module has an include
# root of its own, so a file cannot include a module that it does not depend on.
function(axcheck_module name directory)
  set(root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${root}/axcheck)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${directory} ${root}/axcheck/${name} SYMBOLIC)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${directory}/*.cpp)
  if(NOT sources)
    set(sources ${PROJECT_BINARY_DIR}/precompiled.cpp)
  endif()
  add_library(axcheck_${name} STATIC EXCLUDE_FROM_ALL ${sources})
  target_include_directories(axcheck_${name} PUBLIC ${root})
  target_link_libraries(axcheck_${name} PUBLIC Boost::headers fmt::fmt ${ARGN})
  set_target_properties(axcheck_${name} PROPERTIES AXCHECK_DIRECTORY ${directory})
  axcheck_use_precompiled_headers(axcheck_${name})
endfunction()
