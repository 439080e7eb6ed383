add_folder_library(gateway bulkhead_app PRIVATE PkgConfig::re2)
