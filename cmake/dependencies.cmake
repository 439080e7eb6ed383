find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS url)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(spdlog REQUIRED)
pkg_check_modules(lmdb REQUIRED IMPORTED_TARGET lmdb)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
find_path(DTL_INCLUDE_DIR dtl/dtl.hpp REQUIRED)
find_path(ICU_INCLUDE_DIR unicode/utf8.h REQUIRED)
# These three are loaded at their first use, so a build needs only their headers.
find_path(CURL_INCLUDE_DIR curl/curl.h REQUIRED)
find_path(CJOSE_INCLUDE_DIR cjose/jws.h REQUIRED)
find_path(GIT2_INCLUDE_DIR git2.h REQUIRED)
# The server and the keeper take SHA-256 alone from this. Loading all of OpenSSL costs a start 1 ms.
find_library(STATIC_CRYPTO_LIBRARY libcrypto.a REQUIRED)
# Only a miss needs its tables. Linked statically, they cost nothing until then.
find_library(UTF8PROC_LIBRARY NAMES libutf8proc.a utf8proc REQUIRED)

# CAF 0.17 ships neither a CMake package nor a pkg-config file.
find_path(CAF_INCLUDE_DIR caf/all.hpp REQUIRED)
find_library(CAF_CORE_LIBRARY caf_core REQUIRED)
add_library(caf::core UNKNOWN IMPORTED)
set_target_properties(caf::core PROPERTIES
  IMPORTED_LOCATION "${CAF_CORE_LIBRARY}"
  INTERFACE_INCLUDE_DIRECTORIES "${CAF_INCLUDE_DIR}"
  INTERFACE_LINK_LIBRARIES Threads::Threads)
