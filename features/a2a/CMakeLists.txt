add_folder_library(a2a bulkhead_app)
