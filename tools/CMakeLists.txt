# The work of the file tools, as plain functions.
file(GLOB sources CONFIGURE_DEPENDS files/*.cpp)
add_library(bulkhead_files STATIC ${sources})
target_include_directories(bulkhead_files SYSTEM PRIVATE "${DTL_INCLUDE_DIR}")
target_compile_options(bulkhead_files PRIVATE ${for_speed})
target_link_libraries(bulkhead_files PUBLIC bulkhead_os PRIVATE "${UTF8PROC_LIBRARY}" PkgConfig::re2)

file(GLOB sources CONFIGURE_DEPENDS *.cpp acp/*.cpp logs/*.cpp picture/*.cpp)
add_library(bulkhead_tools STATIC ${sources})
target_link_libraries(bulkhead_tools PUBLIC bulkhead_files bulkhead_governance)
target_precompile_headers(bulkhead_tools PRIVATE
  <filesystem> <fmt/format.h> <functional> <nlohmann/json.hpp> <stop_token>)

add_subdirectory(picture)
add_subdirectory(video)
