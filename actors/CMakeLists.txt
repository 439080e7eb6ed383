folder_sources(sources)
add_library(bulkhead_actors STATIC ${sources})
target_link_libraries(bulkhead_actors PUBLIC bulkhead_tools caf::core)
target_precompile_headers(bulkhead_actors PRIVATE
  <caf/all.hpp> <filesystem> <fmt/format.h> <nlohmann/json.hpp> <stop_token>)
build_for_speed(actor.cpp budget.cpp call.cpp loop_scheduler.cpp mailbox.cpp router.cpp session.cpp)
