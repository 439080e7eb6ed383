add_library(bulkhead_transport STATIC
  a2a/methods.cpp
  a2a/server.cpp
  acp/adapter.cpp
  acp/line_peer.cpp
  acp/local_calls.cpp
  acp/recorder.cpp
  acp/relay.cpp
  acp/terminals.cpp
  call_metrics.cpp
  connection.cpp
  host/admin.cpp
  host/gatekeeper.cpp
  host/host.cpp
  host/hosted_tenant.cpp
  host/key_source.cpp
  host/prometheus.cpp
  host/session_table.cpp
  http/health.cpp
  http/origin_policy.cpp
  http/peer_link.cpp
  http/server.cpp
  list_listeners.cpp
  stdio_server.cpp)
target_link_libraries(bulkhead_transport PUBLIC bulkhead_actors PRIVATE PkgConfig::prometheus)
target_precompile_headers(bulkhead_transport REUSE_FROM bulkhead_tools)

# The console's three files become one page, as a string literal.
foreach(part html css js)
  file(READ "console/console.${part}" ${part})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "console/console.${part}")
endforeach()
string(REPLACE "{css}" "${css}" html "${html}")
string(REPLACE "{js}" "${js}" html "${html}")
file(CONFIGURE OUTPUT console.inc CONTENT "R\"page(@html@)page\"\n" @ONLY)
target_include_directories(bulkhead_transport PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
