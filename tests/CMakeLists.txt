include(Catch)

# Test code is cheap to run and costly to optimise.
add_compile_options(-O0)

# The sources of tests/FOLDER, after those that features add to it from their own tests/FOLDER.
function(sources_with_features result folder)
  file(GLOB added CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/features/*/tests/${folder}/*.cpp")
  file(GLOB own CONFIGURE_DEPENDS "${folder}/*.cpp")
  set(${result} ${added} ${own} PARENT_SCOPE)
endfunction()

sources_with_features(sources support)
add_library(test_support STATIC ${sources})
target_include_directories(test_support PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC bulkhead_cli Catch2::Catch2 seccomp)
target_compile_definitions(test_support PUBLIC
  BULKHEAD_PROGRAM="$<TARGET_FILE:bulkhead>"
  FIXTURES="${CMAKE_CURRENT_BINARY_DIR}/fixtures"
  BULKHEAD_KEEPER="$<TARGET_FILE:bulkhead-keeper>")
target_precompile_headers(test_support PRIVATE
  support/catch.hpp <filesystem> <fmt/format.h> <functional> <nlohmann/json.hpp>)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
add_dependencies(test_support bulkhead)

# Into the build folder, which an ordinary user can reach.
foreach(name mcp-server.mjs upstream.mjs)
  configure_file(fixtures/${name} fixtures/${name} COPYONLY)
endforeach()

add_custom_target(tests)
add_dependencies(tests describe_settings fuzzers seed_jobs)

# Catch2 passes a test case that asserts nothing, and only says so. And it takes a name that
# starts with ~ to mean all the others.
set(must_assert PROPERTIES FAIL_REGULAR_EXPRESSION "assertions: - none -|Filters: ~")

# A suite is a folder, and a test file is in it by being there.
function(add_suite name folder)
  sources_with_features(sources "${folder}")
  if(NOT sources)
    return()
  endif()
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE test_support ${ARGN})
  target_precompile_headers(${name}_tests REUSE_FROM test_support)
  catch_discover_tests(${name}_tests TEST_PREFIX "${name}: " ${${name}_options} ${must_assert})
  add_dependencies(tests ${name}_tests)
endfunction()

add_suite(unit unit rapidcheck)
add_suite(e2e e2e)
set(sandbox_options PROPERTIES ENVIRONMENT BULKHEAD_TEST_SANDBOX=1)
set(landlock_options PROPERTIES ENVIRONMENT BULKHEAD_TEST_SANDBOX=landlock)
add_suite(sandbox sandbox)
catch_discover_tests(sandbox_tests TEST_PREFIX "landlock: " TEST_SPEC "~[namespaces]"
  ${landlock_options} ${must_assert})
foreach(folder IN LISTS parts)
  cmake_path(GET folder FILENAME name)
  if(folder MATCHES "^features/")
    set(${name}_options ${sandbox_options})
  endif()
  add_suite(${name} "${PROJECT_SOURCE_DIR}/${folder}/tests" rapidcheck)
endforeach()
set(chaos_options TEST_SPEC "~[.]~[host]~[short]")
add_suite(chaos chaos)
catch_discover_tests(chaos_tests TEST_PREFIX "short chaos: " TEST_SPEC "[short]" ${must_assert})
target_compile_definitions(chaos_tests PRIVATE CRASH_AT="$<TARGET_FILE:crash_at>")
add_dependencies(chaos_tests crash_at)

# Once more in each kind of sandbox.
set(about_commands environment interactive job_activity jobs keeper limits line_buffering log_search
  named_shell output recovery screen secret_output shell tasks trouble)
list(TRANSFORM about_commands REPLACE ".+" "[#\\0_test]~[unconfined]")
list(JOIN about_commands "," about_commands)
catch_discover_tests(e2e_tests TEST_PREFIX "sandboxed e2e: "
  TEST_SPEC "${about_commands}" ${sandbox_options} ${must_assert})
string(REPLACE "~[unconfined]" "~[unconfined]~[namespaces]" about_commands "${about_commands}")
catch_discover_tests(e2e_tests TEST_PREFIX "landlock e2e: "
  TEST_SPEC "${about_commands}" ${landlock_options} ${must_assert})
catch_discover_tests(chaos_tests TEST_PREFIX "sandboxed chaos: "
  TEST_SPEC "~[.]" ${sandbox_options} ${must_assert})

foreach(name hosts asking credentials ports limits counts)
  foreach(kind namespaces landlock)
    add_test(NAME "network: ${name}, under ${kind}"
      COMMAND "${CMAKE_COMMAND}" -E env "BULKHEAD=$<TARGET_FILE:bulkhead>" WALLS=${kind}
        "${CMAKE_CURRENT_SOURCE_DIR}/network/run" "${CMAKE_CURRENT_SOURCE_DIR}/network/${name}.test.mjs")
  endforeach()
endforeach()

add_test(NAME "upgrade: a state folder that 0.2.0 wrote opens whole"
  COMMAND "${CMAKE_COMMAND}" -E env "BULKHEAD=$<TARGET_FILE:bulkhead>"
    "${CMAKE_CURRENT_SOURCE_DIR}/upgrade/run" fixture.test.mjs)

# What is shipped is never sanitized.
if(NOT BULKHEAD_SANITIZE)
  set(package_options PROPERTIES TIMEOUT 1800)  # One builds a clone, perhaps without ccache.
  add_suite(package package)
  target_compile_definitions(package_tests PRIVATE
    SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}")
  add_dependencies(package_tests manual)

  add_test(NAME "manual: the docs agree with the program"
    COMMAND "${CMAKE_COMMAND}" -E env "BULKHEAD=$<TARGET_FILE:bulkhead>"
      node --test "${CMAKE_CURRENT_SOURCE_DIR}/manual/manual.test.mjs")
endif()
