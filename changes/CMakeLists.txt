add_folder_library(changes bulkhead_messages)
target_include_directories(bulkhead_changes SYSTEM PRIVATE "${GIT2_INCLUDE_DIR}")
build_for_speed(effect.cpp file_state.cpp fingerprint.cpp journal.cpp report.cpp tree.cpp
  recording/*.cpp store/copies.cpp store/open_change.cpp)
