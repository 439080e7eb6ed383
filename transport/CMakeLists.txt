add_folder_library(transport bulkhead_actors PRIVATE OpenSSL::Crypto)
target_include_directories(bulkhead_transport SYSTEM PRIVATE "${CURL_INCLUDE_DIR}")
