# For FetchContent and add_subdirectory. The outer project seldom has our toolchain and libraries, so axcheck is built
# with its own, and then imported as if it had been installed.
set(prefix ${PROJECT_BINARY_DIR}/prefix)
execute_process(COMMAND ${PROJECT_SOURCE_DIR}/dev install ${prefix} COMMAND_ERROR_IS_FATAL ANY)
include(${prefix}/lib/cmake/axcheck/axcheck-config.cmake)
set_target_properties(axcheck::axcheck axcheck::program PROPERTIES IMPORTED_GLOBAL TRUE)
