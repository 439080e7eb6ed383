add_folder_library(gateway bulkhead_app PRIVATE PkgConfig::re2)
build_for_speed(gateway.cpp upstream/client.cpp upstream/calls.cpp upstream/mcp_client.cpp)
