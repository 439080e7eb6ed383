add_folder_library(tools bulkhead_governance PRIVATE "${UTF8PROC_LIBRARY}" PkgConfig::re2)
target_include_directories(bulkhead_tools SYSTEM PRIVATE "${DTL_INCLUDE_DIR}")
build_for_speed(files/disk/listing.cpp
  files/search/line_*.cpp files/search/near_miss.cpp files/search/needle.cpp
  files/search/search*.cpp
  files/text/decoder.cpp files/text/encoding.cpp files/text/text_file.cpp
  files/walk/lookalike.cpp files/walk/file_glob.cpp files/walk/skip_rules.cpp files/walk/walk.cpp)

add_subdirectory(files/picture)
add_subdirectory(files/syntax)
