file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  # Without the sanitizers the targets are only there for their compile commands.
  add_executable(fuzz-${name} ${source})
  set_target_properties(fuzz-${name} PROPERTIES EXCLUDE_FROM_ALL $<NOT:$<BOOL:${AXCHECK_FUZZ}>>)
  target_link_libraries(fuzz-${name} PRIVATE axcheck_io axcheck_laws axcheck_onnx axcheck_testing)
  axcheck_use_precompiled_headers(fuzz-${name} graph)
endforeach()
