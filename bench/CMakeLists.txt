find_package(benchmark REQUIRED)
find_package(CLI11 REQUIRED)
find_package(OpenMP REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(axcheck-bench ${sources})
target_link_libraries(axcheck-bench PRIVATE
  axcheck_campaign axcheck_io axcheck_kernels benchmark::benchmark CLI11::CLI11 DNNL::dnnl OpenMP::OpenMP_CXX)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
