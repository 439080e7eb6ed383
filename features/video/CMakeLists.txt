# The tools turn a call into an order, which `bulkhead-video` carries out as a job.
add_folder_library(video bulkhead_app PRIVATE PkgConfig::re2)

file(GLOB sources CONFIGURE_DEPENDS program/*.cpp)
add_helper_program(bulkhead-video ${sources})
target_link_libraries(bulkhead-video PRIVATE bulkhead_video)
target_precompile_headers(bulkhead-video REUSE_FROM common_headers)
