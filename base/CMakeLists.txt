add_folder_library(base Boost::headers Threads::Threads
  PRIVATE spdlog::spdlog_header_only OpenSSL::Crypto PkgConfig::re2 ${CMAKE_DL_LIBS})
target_include_directories(bulkhead_base SYSTEM PRIVATE "${ICU_INCLUDE_DIR}")
build_for_speed(base64.cpp digest.cpp event_loop.cpp json.cpp lines.cpp output_view.cpp
  path_pattern.cpp utf8.cpp)
