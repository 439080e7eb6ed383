# The parsers of data formats are a program of their own, so that no file can crash the server.
pkg_check_modules(parsers REQUIRED IMPORTED_TARGET libseccomp yaml-0.1)

add_helper_program(bulkhead-syntax program/main.cpp)
target_include_directories(bulkhead-syntax SYSTEM PRIVATE "${TOML_INCLUDE_DIR}")
target_link_libraries(bulkhead-syntax PRIVATE bulkhead_base PkgConfig::parsers)
target_compile_options(bulkhead-syntax PRIVATE -fno-sanitize=vptr)  # It would need a pipe.
