# The program carries python/axcheck_worker as a zip file, so that it needs nothing installed to run a Python pass.
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${ARCHIVE} digits HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${digits}")
  file(WRITE ${ARCHIVE}.cpp "#include <string_view>
namespace axcheck {
constexpr char kBytes[] = \"${bytes}\";
std::string_view worker_archive() { return {kBytes, sizeof kBytes - 1}; }
}
")
  return()
endif()

file(GLOB_RECURSE worker_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/axcheck_worker/*.py
  ${PROJECT_SOURCE_DIR}/python/axcheck_worker/*.json)
set(archive ${PROJECT_BINARY_DIR}/worker.zip)
add_custom_command(OUTPUT ${archive}.cpp
  COMMAND ${CMAKE_COMMAND} -E tar cf ${archive} --format=zip ${worker_files}
  COMMAND ${CMAKE_COMMAND} -DARCHIVE=${archive} -P ${CMAKE_CURRENT_LIST_FILE}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/python
  DEPENDS ${worker_files})
target_sources(axcheck_external PRIVATE ${archive}.cpp)
