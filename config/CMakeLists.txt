add_folder_library(config bulkhead_keeper)
target_include_directories(bulkhead_config SYSTEM PUBLIC "${TOML_INCLUDE_DIR}")
set_source_files_properties(launching.cpp PROPERTIES
  COMPILE_DEFINITIONS BULKHEAD_KEEPER_DIR="${BULKHEAD_KEEPER_DIR}")
embed_files(bulkhead_config templates/tunnel.service templates/tunnel-client.yaml)
