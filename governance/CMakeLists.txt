add_folder_library(governance bulkhead_storage)
build_for_speed(audit.cpp audit_journal.cpp)
