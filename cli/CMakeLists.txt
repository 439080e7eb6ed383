file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
list(FILTER sources EXCLUDE REGEX "/main.cpp$")
add_library(bulkhead_cli STATIC ${sources})
target_link_libraries(bulkhead_cli PUBLIC bulkhead_transport PRIVATE bulkhead_video PkgConfig::re2)
target_precompile_headers(bulkhead_cli PRIVATE
  <filesystem> <fmt/format.h> <functional> <nlohmann/json.hpp> <stop_token>)

# Of a template's copies the linker keeps the first, which should be one that was built for speed.
add_executable(bulkhead $<TARGET_OBJECTS:bulkhead_messages> main.cpp)
target_link_libraries(bulkhead PRIVATE bulkhead_cli CLI11::CLI11)
target_link_options(bulkhead PRIVATE LINKER:-z,pack-relative-relocs)
add_dependencies(bulkhead bulkhead-keeper bulkhead-picture bulkhead-video)
set_target_properties(bulkhead PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
install(TARGETS bulkhead DESTINATION bin)
