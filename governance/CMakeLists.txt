add_library(bulkhead_governance STATIC
  jwt.cpp
  key_set.cpp
  tokens.cpp)
target_link_libraries(bulkhead_governance PUBLIC bulkhead_storage PRIVATE OpenSSL::Crypto)
