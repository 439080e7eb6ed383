# Decoding images is left to a program of its own, so that the server loads none of these libraries.
pkg_check_modules(codecs REQUIRED IMPORTED_TARGET libexif libpng libseccomp libturbojpeg
                  libwebp libwebpdemux)
find_path(STB_INCLUDE_DIR stb/stb_image.h REQUIRED)

add_executable(bulkhead-picture worker/codecs.cpp worker/main.cpp)
target_include_directories(bulkhead-picture SYSTEM PRIVATE "${STB_INCLUDE_DIR}")
target_link_libraries(bulkhead-picture PRIVATE bulkhead_keeper_core PkgConfig::codecs)
set_target_properties(bulkhead-picture PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${BULKHEAD_KEEPER_DIR}")
install(TARGETS bulkhead-picture DESTINATION "${BULKHEAD_KEEPER_DIR}")
