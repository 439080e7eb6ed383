add_library(bulkhead_actors STATIC
  actor_base.cpp
  budget.cpp
  call.cpp
  chaos.cpp
  fair_slots.cpp
  gateway.cpp
  job.cpp
  loop_scheduler.cpp
  restart_policy.cpp
  runners/local.cpp
  runners/slurm.cpp
  runtime.cpp
  session.cpp
  store.cpp
  supervisor.cpp
  tenant.cpp
  upstream.cpp
  upstream/client.cpp
  upstream/http_link.cpp
  upstream/inbox.cpp
  upstream/stdio_link.cpp)
target_link_libraries(bulkhead_actors PUBLIC bulkhead_tools PRIVATE caf::core)
target_precompile_headers(bulkhead_actors PRIVATE
  <caf/all.hpp> <filesystem> <fmt/core.h> <nlohmann/json.hpp>)
