find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck REQUIRED)

# Only for its compile command, which lint needs.
add_library(consumer OBJECT EXCLUDE_FROM_ALL consumer/pass_test.cpp)
target_link_libraries(consumer PRIVATE axcheck_testing GTest::gtest rapidcheck)

file(GLOB sources CONFIGURE_DEPENDS *.cpp passes/*.cpp)
add_executable(axcheck-properties ${sources})
target_include_directories(axcheck-properties PRIVATE .)
target_link_libraries(axcheck-properties PRIVATE
  axcheck_execute axcheck_faults axcheck_io axcheck_kernels axcheck_laws axcheck_onnx axcheck_testing
  GTest::gmock rapidcheck rapidcheck_gtest)
target_compile_definitions(axcheck-properties PRIVATE AXCHECK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# The time goes into the libraries, so optimising the tests would only slow the build.
target_compile_options(axcheck-properties PRIVATE -O0)
target_precompile_headers(axcheck-properties PRIVATE support.h)
