list(TRANSFORM parts REPLACE ".*/" "bulkhead_" OUTPUT_VARIABLE libraries)
add_folder_library(cli bulkhead_app ${libraries} PRIVATE PkgConfig::re2)

# Of a template's copies the linker keeps the first, and the kernel maps code in blocks. With the
# core first, `serve` touches none of the features' blocks. The codec leads, as it is built for speed.
list(TRANSFORM core REPLACE ".+" "$<TARGET_OBJECTS:bulkhead_\\0>" OUTPUT_VARIABLE core_objects)
add_executable(bulkhead $<FILTER:$<TARGET_OBJECTS:bulkhead_messages>,INCLUDE,/mcp.cpp>
  ${core_objects} main.cpp)
# With this already taken from the archive, the linker has no need of the shared library.
target_link_options(bulkhead PRIVATE LINKER:-u,SHA256_Init)
target_link_libraries(bulkhead PRIVATE "${STATIC_CRYPTO_LIBRARY}" bulkhead_cli)
target_precompile_headers(bulkhead REUSE_FROM common_headers)
if(CMAKE_BUILD_TYPE STREQUAL Release)
  target_link_options(bulkhead PRIVATE LINKER:-z,pack-relative-relocs)
endif()
add_dependencies(bulkhead bulkhead-keeper bulkhead-picture bulkhead-syntax)
set_target_properties(bulkhead PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
install(TARGETS bulkhead DESTINATION bin)
