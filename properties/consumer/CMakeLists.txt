# A user's project, built against an installed axcheck by properties/cli/test_installed.py.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

find_package(axcheck REQUIRED)
find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck REQUIRED)

add_executable(pass_test pass_test.cpp)
target_link_libraries(pass_test PRIVATE axcheck::axcheck GTest::gtest_main rapidcheck)
target_compile_options(pass_test PRIVATE -fsanitize=address -fsanitize-coverage=inline-8bit-counters)
target_link_options(pass_test PRIVATE -fsanitize=address)
