file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(bulkhead_config STATIC ${sources})
target_link_libraries(bulkhead_config PUBLIC bulkhead_os)
target_include_directories(bulkhead_config SYSTEM PRIVATE "${TOML_INCLUDE_DIR}")
set_source_files_properties(launching.cpp PROPERTIES
  COMPILE_DEFINITIONS BULKHEAD_KEEPER_DIR="${BULKHEAD_KEEPER_DIR}")

# Each template becomes a string literal, to be included as "NAME.inc".
foreach(name host.service nginx.conf nginx-front.conf tunnel.service tunnel-client.yaml)
  file(READ "templates/${name}" text)
  file(CONFIGURE OUTPUT "${name}.inc" CONTENT "R\"template(@text@)template\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "templates/${name}")
endforeach()
target_include_directories(bulkhead_config PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
