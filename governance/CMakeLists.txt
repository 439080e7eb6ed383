add_library(bulkhead_governance STATIC
  acp_policy.cpp
  approvals.cpp
  audit.cpp
  audit_queue.cpp
  catalog/catalog.cpp
  catalog/catalog_view.cpp
  catalog/differences.cpp
  catalog/health.cpp
  catalog/manifest.cpp
  catalog/offers.cpp
  catalog/output_limit.cpp
  catalog/package.cpp
  catalog/revision.cpp
  catalog/schemas.cpp
  catalog/upstream_setup.cpp
  identity/jwt.cpp
  identity/key_set.cpp
  identity/tokens.cpp
  inbox.cpp
  pins.cpp
  redaction.cpp)
target_link_libraries(bulkhead_governance PUBLIC bulkhead_storage
                      PRIVATE OpenSSL::Crypto PkgConfig::re2)
target_precompile_headers(bulkhead_governance PRIVATE
  <filesystem> <fmt/format.h> <functional> <nlohmann/json.hpp> <stop_token>)
