add_folder_library(storage bulkhead_config PRIVATE PkgConfig::lmdb)
