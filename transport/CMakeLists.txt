add_folder_library(transport bulkhead_actors PRIVATE OpenSSL::SSL)
