add_folder_library(keeper bulkhead_sandbox)

# It takes from the libraries only what needs nothing but the standard one.
file(GLOB sources CONFIGURE_DEPENDS program/*.cpp)
list(FILTER sources EXCLUDE REGEX "/preloaded.cpp$")
add_helper_program(bulkhead-keeper ${sources})
# What every command needs comes first, and so lies together in memory.
foreach(library bulkhead_keeper bulkhead_base bulkhead_sandbox bulkhead_keeper bulkhead_changes bulkhead_base)
  target_link_libraries(bulkhead-keeper PRIVATE $<TARGET_FILE:${library}>)
  add_dependencies(bulkhead-keeper ${library})
endforeach()
target_link_libraries(bulkhead-keeper PRIVATE "${STATIC_CRYPTO_LIBRARY}")
if(NOT BULKHEAD_SANITIZE)
  # Every command pays for the keeper's start, and every job for its memory.
  target_link_options(bulkhead-keeper PRIVATE -static)
endif()

pkg_check_modules(emulator REQUIRED IMPORTED_TARGET libseccomp vterm)
add_helper_program(bulkhead-screen screen/program/main.cpp screen/program/emulator.cpp)
target_link_libraries(bulkhead-screen PRIVATE $<TARGET_FILE:bulkhead_keeper> $<TARGET_FILE:bulkhead_base> PkgConfig::emulator)
target_include_directories(bulkhead-screen SYSTEM PRIVATE "${ICU_INCLUDE_DIR}")
target_compile_options(bulkhead-screen PRIVATE -fno-sanitize=vptr)  # It would need a pipe.
add_dependencies(bulkhead-screen bulkhead_keeper bulkhead_base)

# It is loaded into programs that were built without our sanitizers, and needs only the C library.
add_library(line-buffering MODULE program/preloaded.cpp)
target_compile_options(line-buffering PRIVATE -fno-sanitize=all)
target_link_options(line-buffering PRIVATE -fno-sanitize=all -nostartfiles LINKER:-z,noseparate-code)
set_target_properties(line-buffering PROPERTIES PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${BULKHEAD_KEEPER_DIR}")
add_dependencies(bulkhead-keeper bulkhead-gate bulkhead-screen line-buffering)
install(TARGETS line-buffering DESTINATION "${BULKHEAD_KEEPER_DIR}")
