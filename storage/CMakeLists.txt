add_library(bulkhead_storage STATIC
  fault_guard.cpp
  job_codec.cpp
  job_store.cpp
  job_tables.cpp
  lmdb.cpp
  observation.cpp
  registry.cpp
  retention.cpp
  state_folder.cpp)
target_link_libraries(bulkhead_storage PUBLIC bulkhead_config PRIVATE PkgConfig::lmdb)
