add_library(bulkhead_cli STATIC
  assembly.cpp
  call.cpp
  chaos_flags.cpp
  checks.cpp
  client_config.cpp
  doctor.cpp
  doctor/diagnosis.cpp
  doctor/history.cpp
  doctor/setup_checks.cpp
  doctor/report.cpp
  install.cpp
  install/file_changes.cpp
  install/programs.cpp
  jobs.cpp
  local_client.cpp
  serve.cpp
  smoke.cpp
  smoke/probed_server.cpp
  smoke/smoke_checks.cpp
  smoke/trial.cpp
  temporary_folder.cpp
  terminal.cpp
  times.cpp)
target_link_libraries(bulkhead_cli PUBLIC bulkhead_transport PRIVATE PkgConfig::re2)
target_compile_definitions(bulkhead_cli PRIVATE BULKHEAD_KEEPER_DIR="${BULKHEAD_KEEPER_DIR}")

add_executable(bulkhead main.cpp)
target_link_libraries(bulkhead PRIVATE bulkhead_cli CLI11::CLI11)
add_dependencies(bulkhead bulkhead-keeper)
set_target_properties(bulkhead PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
install(TARGETS bulkhead DESTINATION bin)
