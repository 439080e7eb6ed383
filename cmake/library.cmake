# What nearly every file includes is compiled once, for all libraries.
file(CONFIGURE OUTPUT common_headers.cpp CONTENT "")
add_library(common_headers STATIC "${PROJECT_BINARY_DIR}/common_headers.cpp")
target_link_libraries(common_headers PUBLIC nlohmann_json::nlohmann_json fmt::fmt)
target_precompile_headers(common_headers PRIVATE
  <chrono> <filesystem> <fmt/format.h> <functional> <mutex> <nlohmann/json.hpp> <set> <stop_token>)

# The sources of this folder and those below it, but for tests and programs of their own.
function(folder_sources result)
  file(GLOB_RECURSE sources RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "(^|/)(tests/|program/|main.cpp$)")
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Makes this folder the library bulkhead_NAME. The other arguments are what it links.
function(add_folder_library name)
  folder_sources(sources)
  add_library(bulkhead_${name} STATIC ${sources})
  target_link_libraries(bulkhead_${name} PUBLIC common_headers ${ARGN})
  target_precompile_headers(bulkhead_${name} REUSE_FROM common_headers)
endfunction()

# Most code runs once a call or less, and its size is most of an idle server's memory. So a release
# is built for size, but for the files that loop over bytes or carry a relayed call.
function(build_for_speed)
  if(CMAKE_BUILD_TYPE STREQUAL Release)
    file(GLOB sources ${ARGN})
    set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
  endif()
endfunction()

# A program that `bulkhead` runs. It is found relative to that, when built as when installed.
function(add_helper_program name)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${BULKHEAD_KEEPER_DIR}")
  install(TARGETS ${name} DESTINATION "${BULKHEAD_KEEPER_DIR}")
endfunction()

# Makes a string literal of each file, to be included as "NAME.inc".
function(embed_files library)
  foreach(path IN LISTS ARGN)
    cmake_path(GET path FILENAME name)
    file(READ "${path}" text)
    file(CONFIGURE OUTPUT "${name}.inc" CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
  endforeach()
  target_include_directories(${library} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
endfunction()

# Makes a list of `{"NAME", "TEXT"sv},` with an entry for each file, to be included as `table`.
function(embed_table library table)
  set(entries "")
  foreach(path IN LISTS ARGN)
    cmake_path(GET path FILENAME name)
    file(READ "${path}" text)
    string(APPEND entries "{\"${name}\", R\"embedded(${text})embedded\"sv},\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
  endforeach()
  file(CONFIGURE OUTPUT "${table}" CONTENT "@entries@" @ONLY)
  target_include_directories(${library} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
endfunction()
