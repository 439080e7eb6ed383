find_program(CCACHE ccache)
if(CCACHE)
  # Without this sloppiness ccache refuses every file that uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros
      "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" "${CCACHE}")
endif()

include_directories("${PROJECT_SOURCE_DIR}")
add_compile_definitions(_GLIBCXX_ASSERTIONS)
# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wconversion -Werror -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections -fstack-protector-strong -pthread)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC 12 imagines overlapping copies in std::string's + and unset members in a moved variant.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
else()
  add_compile_options(-Wno-sign-conversion)  # As GCC reads -Wconversion.
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")  # Or ccache would miss every time.
endif()

if(BULKHEAD_SANITIZE)
  include(cmake/sanitizers.cmake)
endif()

# The program finds its keeper relative to itself, in the build tree as in an installation.
set(BULKHEAD_KEEPER_DIR libexec/bulkhead)
