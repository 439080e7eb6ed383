add_folder_library(acp bulkhead_app)
