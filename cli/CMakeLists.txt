find_package(CLI11 REQUIRED)
find_package(indicators REQUIRED)
find_package(mimalloc REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(axcheck ${sources})
target_link_libraries(axcheck PRIVATE
  axcheck_campaign axcheck_execute axcheck_external axcheck_onnx axcheck_faults axcheck_io CLI11::CLI11 indicators::indicators nlohmann_json::nlohmann_json
  mimalloc)
axcheck_use_precompiled_headers(axcheck json)
# Parsing arguments is not worth the time that it takes to optimise.
set_source_files_properties(main.cpp PROPERTIES
  COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON COMPILE_DEFINITIONS AXCHECK_VERSION="${PROJECT_VERSION}")
