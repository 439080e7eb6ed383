add_library(bulkhead_messages STATIC
  a2a.cpp
  acp.cpp
  base64.cpp
  call_ticket.cpp
  digest.cpp
  event_stream.cpp
  failure.cpp
  http.cpp
  job.cpp
  json.cpp
  json_outline.cpp
  line_framer.cpp
  mcp.cpp
  mcp_call.cpp
  mcp_client.cpp
  mcp_http.cpp
  output_view.cpp
  time.cpp
  utf8.cpp)
target_compile_definitions(bulkhead_messages PRIVATE BULKHEAD_VERSION="${PROJECT_VERSION}")
target_link_libraries(bulkhead_messages PUBLIC nlohmann_json::nlohmann_json fmt::fmt
                      PRIVATE Boost::headers OpenSSL::Crypto)
target_compile_options(bulkhead_messages PRIVATE ${for_speed})
