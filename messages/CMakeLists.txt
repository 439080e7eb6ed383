add_folder_library(messages bulkhead_base caf::core PRIVATE Boost::url)
target_compile_definitions(bulkhead_messages PRIVATE BULKHEAD_VERSION="${PROJECT_VERSION}")
build_for_speed(json_outline.cpp line_framer.cpp mcp.cpp mcp_call.cpp)
