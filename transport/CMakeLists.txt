file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
add_library(bulkhead_transport STATIC ${sources})
target_link_libraries(bulkhead_transport PUBLIC bulkhead_actors PRIVATE PkgConfig::prometheus)
target_precompile_headers(bulkhead_transport REUSE_FROM bulkhead_tools)

# The console's three files become one page, as a string literal.
foreach(part html css js)
  file(READ "console/console.${part}" ${part})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "console/console.${part}")
endforeach()
string(REPLACE "{css}" "${css}" html "${html}")
string(REPLACE "{js}" "${js}" html "${html}")
file(CONFIGURE OUTPUT console.inc CONTENT "R\"page(@html@)page\"\n" @ONLY)
target_include_directories(bulkhead_transport PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
