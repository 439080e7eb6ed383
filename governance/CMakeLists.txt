add_library(bulkhead_governance STATIC
  acp_policy.cpp
  approvals.cpp
  audit.cpp
  audit_queue.cpp
  catalog.cpp
  catalog_view.cpp
  differences.cpp
  health.cpp
  inbox.cpp
  jwt.cpp
  key_set.cpp
  manifest.cpp
  offers.cpp
  output_limit.cpp
  package.cpp
  pins.cpp
  redaction.cpp
  revision.cpp
  schemas.cpp
  tokens.cpp
  upstream_setup.cpp)
target_link_libraries(bulkhead_governance PUBLIC bulkhead_storage
                      PRIVATE OpenSSL::Crypto PkgConfig::re2)
target_precompile_headers(bulkhead_governance PRIVATE
  <filesystem> <fmt/format.h> <functional> <nlohmann/json.hpp> <stop_token>)
