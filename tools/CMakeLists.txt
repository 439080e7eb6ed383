# The work of the file tools, as plain functions.
add_library(bulkhead_files STATIC
  files/budget.cpp
  files/cursor.cpp
  files/decoder.cpp
  files/diff.cpp
  files/edit.cpp
  files/line_pattern.cpp
  files/line_search.cpp
  files/lines.cpp
  files/nearest_match.cpp
  files/needle.cpp
  files/path_pattern.cpp
  files/references.cpp
  files/related.cpp
  files/search.cpp
  files/text_file.cpp
  files/tree.cpp
  files/walk.cpp)
target_include_directories(bulkhead_files SYSTEM PRIVATE "${DTL_INCLUDE_DIR}")
target_compile_options(bulkhead_files PRIVATE ${for_speed})
target_link_libraries(bulkhead_files PUBLIC bulkhead_os PRIVATE PkgConfig::re2)

add_library(bulkhead_tools STATIC
  acp/file_methods.cpp
  acp/terminal_methods.cpp
  argument_names.cpp
  arguments.cpp
  command_request.cpp
  file_request.cpp
  file_view.cpp
  job_request.cpp
  job_view.cpp
  logs/bookmarks.cpp
  logs/echo.cpp
  logs/follow.cpp
  logs/log_page.cpp
  logs/log_scan.cpp
  logs/tail.cpp
  logs/watches.cpp
  tasks.cpp
  tool.cpp
  toolbox.cpp

  fs_edit.cpp
  fs_mkdir.cpp
  fs_move.cpp
  fs_read.cpp
  fs_read_many.cpp
  fs_related.cpp
  fs_search.cpp
  fs_stat.cpp
  fs_tree.cpp
  fs_write.cpp
  job_cancel.cpp
  job_input.cpp
  job_list.cpp
  job_output.cpp
  job_start.cpp
  job_status.cpp
  placement_request.cpp
  runtime_status.cpp
  shell_run.cpp)
target_link_libraries(bulkhead_tools PUBLIC bulkhead_files bulkhead_governance)
target_precompile_headers(bulkhead_tools PRIVATE
  <filesystem> <fmt/format.h> <functional> <nlohmann/json.hpp> <stop_token>)

add_subdirectory(video)
