# The program, and one shared library with its headers. Both carry the libraries that they need in lib/axcheck.
include(CMakePackageConfigHelpers)

set(modules campaign cost eval execute generate io ir kernels layout onnx passes shrink testing verify)
add_library(axcheck_library SHARED)
foreach(module IN LISTS modules)
  target_sources(axcheck_library PRIVATE $<TARGET_OBJECTS:axcheck_${module}>)
  target_link_libraries(axcheck_library PRIVATE axcheck_${module})
  get_target_property(directory axcheck_${module} AXCHECK_DIRECTORY)
  if(module STREQUAL onnx)
    install(FILES ${directory}/onnx.h DESTINATION include/axcheck/onnx COMPONENT library)
  else()
    install(DIRECTORY ${directory}/ DESTINATION include/axcheck/${module} COMPONENT library FILES_MATCHING PATTERN *.h)
  endif()
endforeach()
target_link_libraries(axcheck_library PUBLIC Boost::headers fmt::fmt)
target_compile_features(axcheck_library PUBLIC cxx_std_23)
set_target_properties(axcheck_library PROPERTIES OUTPUT_NAME axcheck EXPORT_NAME axcheck INSTALL_RPATH $ORIGIN/axcheck)
set_target_properties(axcheck PROPERTIES INSTALL_RPATH $ORIGIN/../lib/axcheck)
set_target_properties(axcheck axcheck_library PROPERTIES INSTALL_REMOVE_ENVIRONMENT_RPATH ON)

install(TARGETS axcheck RUNTIME_DEPENDENCY_SET needed RUNTIME DESTINATION bin COMPONENT program)
install(RUNTIME_DEPENDENCY_SET needed DESTINATION lib/axcheck COMPONENT program
  PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(c|m|dl|rt|pthread))\\.so")
install(TARGETS axcheck_library EXPORT axcheck LIBRARY DESTINATION lib COMPONENT library INCLUDES DESTINATION include)
install(EXPORT axcheck NAMESPACE axcheck:: FILE axcheck-targets.cmake DESTINATION lib/cmake/axcheck COMPONENT library)
write_basic_package_version_file(axcheck-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/axcheck-config.cmake ${PROJECT_BINARY_DIR}/axcheck-config-version.cmake
  DESTINATION lib/cmake/axcheck COMPONENT library)
