add_folder_library(transport bulkhead_actors)
target_include_directories(bulkhead_transport SYSTEM PRIVATE "${CURL_INCLUDE_DIR}")
