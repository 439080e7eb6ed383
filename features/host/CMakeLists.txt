add_folder_library(host bulkhead_app PRIVATE PkgConfig::re2)
target_include_directories(bulkhead_host SYSTEM PRIVATE
  "${CJOSE_INCLUDE_DIR}" ${prometheus_INCLUDE_DIRS})
embed_files(bulkhead_host settings/host.service settings/nginx.conf settings/nginx-front.conf
  settings/nginx-previews.conf api/openapi.json)

add_library(metrics-writer MODULE program/metrics_writer.cpp)
target_link_libraries(metrics-writer PRIVATE PkgConfig::prometheus)
set_target_properties(metrics-writer PROPERTIES PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${BULKHEAD_KEEPER_DIR}")
install(TARGETS metrics-writer DESTINATION "${BULKHEAD_KEEPER_DIR}")
add_dependencies(bulkhead_host metrics-writer)
