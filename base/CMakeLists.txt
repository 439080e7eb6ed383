add_folder_library(base Boost::headers Threads::Threads
  PRIVATE spdlog::spdlog_header_only OpenSSL::Crypto PkgConfig::re2)
build_for_speed(base64.cpp digest.cpp json.cpp output_view.cpp utf8.cpp)
