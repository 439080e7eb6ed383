# What is installed beside the programs, and the Debian package of it all.

configure_file(bulkhead.1.in bulkhead.1 @ONLY)
add_custom_command(OUTPUT bulkhead.1.gz DEPENDS "${CMAKE_CURRENT_BINARY_DIR}/bulkhead.1"
                   COMMAND gzip -9 --no-name --keep --force bulkhead.1)
add_custom_target(manual ALL DEPENDS bulkhead.1.gz)

install(FILES "${CMAKE_CURRENT_BINARY_DIR}/bulkhead.1.gz" DESTINATION share/man/man1)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME bulkhead)
install(FILES ../README.md ../CHANGELOG.md ../CONTRIBUTING.md DESTINATION share/doc/bulkhead)
# It opens user namespaces to every user of the machine, so loading it is the operator's choice.
install(FILES apparmor DESTINATION share/bulkhead)
# The programs have code of these packages in them.
foreach(package node-react-dom libjs-chart.js libssl-dev libutf8proc-dev libdtl-dev libstb-dev
                nlohmann-json3-dev libcli11-dev libtomlplusplus-dev)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION share/doc/bulkhead RENAME copyright.${package} OPTIONAL)
endforeach()
install(DIRECTORY ../docs ../examples DESTINATION share/doc/bulkhead)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}")
set(CPACK_PACKAGE_CONTACT "The Bulkhead project")
set(CPACK_PACKAGE_DESCRIPTION
"An MCP server that lets an agent run commands and work with files.
Long commands are jobs, which outlive the client and the server.")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)  # bash is essential, and so needs no mention.
file(STRINGS "${GIT2_INCLUDE_DIR}/git2/version.h" git2_version REGEX "define LIBGIT2_SOVERSION")
string(REGEX MATCH "[0-9]+\\.[0-9]+" git2_version "${git2_version}")
# These are loaded at their first use.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcjose0, libcurl4, libgit2-${git2_version}")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, ffmpeg, lmdb-utils, tesseract-ocr, uidmap")
include(CPack)
