# A target is a file. Without libFuzzer they are only compiled, so that they do not rot.
file(GLOB targets CONFIGURE_DEPENDS *.cpp)
add_custom_target(fuzzers)
foreach(source IN LISTS targets)
  cmake_path(GET source STEM name)
  if(BULKHEAD_FUZZ)
    add_executable(fuzz_${name} "${source}")
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT "${source}")
  endif()
  target_link_libraries(fuzz_${name} PRIVATE bulkhead_files)
  add_dependencies(fuzzers fuzz_${name})
endforeach()

# By itself: the rest of the transport would bring in every layer.
target_sources(fuzz_framing PRIVATE "${PROJECT_SOURCE_DIR}/transport/line_framer.cpp")
