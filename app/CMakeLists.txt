add_folder_library(app bulkhead_transport CLI11::CLI11 PRIVATE PkgConfig::re2)
