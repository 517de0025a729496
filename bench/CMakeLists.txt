find_package(benchmark REQUIRED)
find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(axcheck-bench ${sources})
target_link_libraries(axcheck-bench PRIVATE
  axcheck_campaign axcheck_execute axcheck_faults axcheck_io axcheck_kernels benchmark::benchmark CLI11::CLI11 DNNL::dnnl
  $<LINK_ONLY:OpenMP::OpenMP_CXX>)
axcheck_use_precompiled_headers(axcheck-bench graph)
set_source_files_properties(roofline.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS ${OpenMP_CXX_FLAGS})
set_source_files_properties(main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -O0)
