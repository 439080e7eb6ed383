# Decoding images is left to a program of its own, so that the server loads none of these libraries.
pkg_check_modules(codecs REQUIRED IMPORTED_TARGET libexif libpng libseccomp libturbojpeg
                  libwebp libwebpdemux)
find_path(STB_INCLUDE_DIR stb/stb_image.h REQUIRED)

add_helper_program(bulkhead-picture program/codecs.cpp program/main.cpp)
target_include_directories(bulkhead-picture SYSTEM PRIVATE "${STB_INCLUDE_DIR}")
target_link_libraries(bulkhead-picture PRIVATE bulkhead_base PkgConfig::codecs)
target_compile_options(bulkhead-picture PRIVATE -fno-sanitize=vptr)  # It would need a pipe.
