include(CMakeFindDependencyMacro)
find_dependency(Boost 1.86 CONFIG)
find_dependency(fmt)
include(${CMAKE_CURRENT_LIST_DIR}/axcheck-targets.cmake)
