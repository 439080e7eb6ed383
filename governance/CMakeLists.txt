file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
add_library(bulkhead_governance STATIC ${sources})
target_link_libraries(bulkhead_governance PUBLIC bulkhead_storage
                      PRIVATE OpenSSL::Crypto PkgConfig::re2)
target_precompile_headers(bulkhead_governance PRIVATE
  <filesystem> <fmt/format.h> <functional> <nlohmann/json.hpp> <stop_token>)
