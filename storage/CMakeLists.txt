file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(bulkhead_storage STATIC ${sources})
target_link_libraries(bulkhead_storage PUBLIC bulkhead_config PRIVATE PkgConfig::lmdb)
