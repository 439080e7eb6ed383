file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
add_library(bulkhead_actors STATIC ${sources})
target_link_libraries(bulkhead_actors PUBLIC bulkhead_tools PRIVATE caf::core)
target_precompile_headers(bulkhead_actors PRIVATE
  <caf/all.hpp> <filesystem> <fmt/core.h> <nlohmann/json.hpp>)
