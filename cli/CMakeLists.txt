add_library(bulkhead_cli STATIC
  a2a.cpp
  acp.cpp
  acp_policy.cpp
  approval.cpp
  audit.cpp
  call.cpp
  client_config.cpp
  common/assembly.cpp
  common/chaos_flags.cpp
  common/checks.cpp
  common/local_client.cpp
  common/operator_desk.cpp
  common/options.cpp
  common/startup.cpp
  common/temporary_folder.cpp
  common/terminal.cpp
  common/times.cpp
  doctor.cpp
  doctor/diagnosis.cpp
  doctor/governance_checks.cpp
  doctor/history.cpp
  doctor/host_checks.cpp
  doctor/report.cpp
  doctor/setup_checks.cpp
  host.cpp
  install.cpp
  install/file_changes.cpp
  install/programs.cpp
  jobs.cpp
  mcp/changes.cpp
  mcp/manifest.cpp
  mcp/queries.cpp
  mcp/revision_text.cpp
  protocols.cpp
  serve.cpp
  smoke.cpp
  smoke/host_checks.cpp
  smoke/probed_host.cpp
  smoke/probed_server.cpp
  smoke/smoke_checks.cpp
  smoke/trial.cpp
  token.cpp
  tool.cpp)
target_link_libraries(bulkhead_cli PUBLIC bulkhead_transport PRIVATE bulkhead_video PkgConfig::re2)
target_precompile_headers(bulkhead_cli PRIVATE
  <filesystem> <fmt/format.h> <functional> <nlohmann/json.hpp> <stop_token>)
set_source_files_properties(common/startup.cpp PROPERTIES
  COMPILE_DEFINITIONS BULKHEAD_KEEPER_DIR="${BULKHEAD_KEEPER_DIR}")

# Of a template's copies the linker keeps the first, which should be one that was built for speed.
add_executable(bulkhead $<TARGET_OBJECTS:bulkhead_messages> main.cpp)
target_link_libraries(bulkhead PRIVATE bulkhead_cli CLI11::CLI11)
target_link_options(bulkhead PRIVATE LINKER:-z,pack-relative-relocs)
add_dependencies(bulkhead bulkhead-keeper bulkhead-video)
set_target_properties(bulkhead PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
install(TARGETS bulkhead DESTINATION bin)
