add_folder_library(sandbox bulkhead_changes)

# Only a command that uses the network pays for Asio and OpenSSL.
file(GLOB sources CONFIGURE_DEPENDS network/program/*.cpp)
add_helper_program(bulkhead-gate ${sources})
target_link_libraries(bulkhead-gate PRIVATE bulkhead_sandbox Boost::url OpenSSL::SSL resolv)
target_precompile_headers(bulkhead-gate PRIVATE network/program/async.hpp)
if(BULKHEAD_SANITIZE MATCHES undefined)
  target_compile_options(bulkhead-gate PRIVATE -fno-sanitize=function)  # Clang 14 fails on coroutines.
endif()
