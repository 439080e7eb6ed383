cmake_minimum_required(VERSION 3.25)
project(bulkhead VERSION 0.3.0 LANGUAGES CXX
        DESCRIPTION "Commands, durable jobs and file tools for AI agents, over MCP")

set(BULKHEAD_SANITIZE "" CACHE STRING "Sanitizers to build with, as clang's -fsanitize takes them")
option(BULKHEAD_FUZZ "Instrument for libFuzzer, which takes clang" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-Os")  # Assertions stay on.

include(cmake/dependencies.cmake)
include(cmake/options.cmake)
include(cmake/library.cmake)

# A folder includes only those before it. Runners and features come last, and not each other.
set(core base messages changes sandbox keeper config storage governance tools actors transport app)
file(GLOB parts RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS
     runners/*/CMakeLists.txt features/*/CMakeLists.txt)
list(TRANSFORM parts REPLACE "/CMakeLists.txt" "")
foreach(folder IN LISTS core parts ITEMS cli)
  add_subdirectory(${folder})
endforeach()

add_subdirectory(packaging)

add_subdirectory(tests/fuzz EXCLUDE_FROM_ALL)
add_subdirectory(tests/tools EXCLUDE_FROM_ALL)

# The program builds without the test libraries; with them, the target `tests` exists too.
find_package(Catch2 QUIET)
find_package(rapidcheck QUIET)
if(Catch2_FOUND AND rapidcheck_FOUND)
  enable_testing()
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
