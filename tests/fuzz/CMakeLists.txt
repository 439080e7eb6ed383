# A target is a file. Without libFuzzer they are only compiled, so that they do not rot.
file(GLOB targets CONFIGURE_DEPENDS *.cpp "${PROJECT_SOURCE_DIR}/features/*/tests/fuzz/*.cpp"
     "${PROJECT_SOURCE_DIR}/runners/*/tests/fuzz/*.cpp")
add_custom_target(fuzzers)
foreach(source IN LISTS targets)
  cmake_path(GET source STEM name)
  if(BULKHEAD_FUZZ)
    add_executable(fuzz_${name} "${source}")
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT "${source}")
  endif()
  target_link_libraries(fuzz_${name} PRIVATE bulkhead_cli)
  target_precompile_headers(fuzz_${name} REUSE_FROM common_headers)
  add_dependencies(fuzzers fuzz_${name})
endforeach()

target_link_libraries(fuzz_gate_traffic PRIVATE Boost::url resolv)
if(BULKHEAD_SANITIZE MATCHES undefined)
  target_compile_options(fuzz_gate_traffic PRIVATE -fno-sanitize=function)  # As for the gate.
endif()
