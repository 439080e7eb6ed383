# The Tool Hub. Its tools turn a call into an order, which `bulkhead-video` carries out as a job.

add_library(bulkhead_subtitles STATIC languages.cpp subtitles.cpp)
target_link_libraries(bulkhead_subtitles PUBLIC bulkhead_messages PRIVATE PkgConfig::re2 Boost::headers)

add_library(bulkhead_video STATIC
  hub.cpp
  inputs.cpp
  report.cpp
  staging.cpp
  work.cpp)
target_link_libraries(bulkhead_video PUBLIC bulkhead_tools PRIVATE bulkhead_subtitles)
target_precompile_headers(bulkhead_video REUSE_FROM bulkhead_tools)

add_executable(bulkhead-video
  worker/download.cpp
  worker/frames.cpp
  worker/main.cpp
  worker/media.cpp
  worker/speech.cpp
  worker/timeline.cpp
  worker/workbench.cpp)
target_link_libraries(bulkhead-video PRIVATE bulkhead_files bulkhead_subtitles)
target_precompile_headers(bulkhead-video PRIVATE <filesystem> <fmt/format.h> <nlohmann/json.hpp>)
set_target_properties(bulkhead-video PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${BULKHEAD_KEEPER_DIR}")
install(TARGETS bulkhead-video DESTINATION "${BULKHEAD_KEEPER_DIR}")
