add_folder_library(console bulkhead_app PRIVATE PkgConfig::re2)

find_file(REACT_SCRIPT react.production.min.js PATHS /usr/share/nodejs/react/umd REQUIRED)
find_file(REACT_DOM_SCRIPT react-dom.production.min.js PATHS /usr/share/nodejs/react-dom/umd REQUIRED)
find_file(CHART_SCRIPT chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)
file(GLOB page_files CONFIGURE_DEPENDS page/*.js page/*.css page/*.html)
embed_table(bulkhead_console page_files.inc ${page_files} "${REACT_SCRIPT}" "${REACT_DOM_SCRIPT}" "${CHART_SCRIPT}")
