# Gives the library axcheck::axcheck and the executable axcheck::program. They need no other package.
include(${CMAKE_CURRENT_LIST_DIR}/axcheck-targets.cmake)
