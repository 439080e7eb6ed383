# What the keeper shares with the server. It needs only the standard library.
add_library(bulkhead_keeper_core STATIC
  descriptor.cpp
  job_folder.cpp
  job_log.cpp
  keeper_protocol.cpp
  path.cpp
  process.cpp
  record.cpp
  record_channel.cpp
  sandbox/view.cpp
  secret_forms.cpp
  secret_mask.cpp
  visible_text.cpp)

add_executable(bulkhead-keeper
  keeper/batch.cpp
  keeper/command.cpp
  keeper/free_memory.cpp
  keeper/heritage.cpp
  keeper/keeper.cpp
  keeper/line_buffering.cpp
  keeper/main.cpp
  keeper/meter.cpp
  keeper/terminal.cpp
  sandbox/aliases.cpp
  sandbox/bubblewrap.cpp
  sandbox/helper.cpp
  sandbox/init.cpp
  sandbox/keyrings.cpp
  sandbox/network.cpp
  sandbox/sandbox.cpp
  shell.cpp)
target_link_libraries(bulkhead-keeper PRIVATE bulkhead_keeper_core)
if(NOT BULKHEAD_SANITIZE)
  # Every command pays for the keeper's start, and every job for its memory.
  target_link_options(bulkhead-keeper PRIVATE -static)
endif()
set_target_properties(bulkhead-keeper PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${BULKHEAD_KEEPER_DIR}")

# It is loaded into programs that were built without our sanitizers, and needs only the C library.
add_library(line-buffering MODULE keeper/preloaded.cpp)
target_compile_options(line-buffering PRIVATE -fno-sanitize=all)
target_link_options(line-buffering PRIVATE -fno-sanitize=all -nostartfiles LINKER:-z,noseparate-code)
set_target_properties(line-buffering PROPERTIES PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${BULKHEAD_KEEPER_DIR}")
add_dependencies(bulkhead-keeper line-buffering)
install(TARGETS bulkhead-keeper line-buffering DESTINATION "${BULKHEAD_KEEPER_DIR}")

file(GLOB sources RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS *.cpp slurm/*.cpp)
get_target_property(shared bulkhead_keeper_core SOURCES)
list(REMOVE_ITEM sources ${shared} shell.cpp)
add_library(bulkhead_os STATIC ${sources})
target_link_libraries(bulkhead_os
  PUBLIC bulkhead_keeper_core bulkhead_messages Boost::headers Threads::Threads
  PRIVATE spdlog::spdlog_header_only OpenSSL::SSL PkgConfig::re2)
