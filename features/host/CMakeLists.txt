add_folder_library(host bulkhead_app PRIVATE OpenSSL::Crypto PkgConfig::prometheus)
embed_files(bulkhead_host settings/nginx.conf settings/nginx-front.conf)

# The console's three files become one page, as a string literal.
foreach(part html css js)
  file(READ "../console/console.${part}" ${part})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "../console/console.${part}")
endforeach()
string(REPLACE "{css}" "${css}" html "${html}")
string(REPLACE "{js}" "${js}" html "${html}")
file(CONFIGURE OUTPUT console.inc CONTENT "R\"page(@html@)page\"\n" @ONLY)
