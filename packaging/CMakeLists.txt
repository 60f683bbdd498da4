set(man_page ${PROJECT_BINARY_DIR}/share/man/man1/engine.1)
add_custom_command(OUTPUT ${man_page}.gz
  COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/share/man/man1
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/man-page.sh $<TARGET_FILE:engine> ${man_page}
  COMMAND gzip -9nf ${man_page}
  DEPENDS engine man-page.sh engine.1.in
  VERBATIM)
add_custom_target(man_page ALL DEPENDS ${man_page}.gz)
install(FILES ${man_page}.gz DESTINATION share/man/man1)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME engine)
install(FILES ../README.md ../CHANGELOG.md ../LICENSE copyright DESTINATION share/doc/engine)
install(DIRECTORY ../docs DESTINATION share/doc/engine)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The engine project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "benchmark and parity campaigns from YAML manifests")
set(CPACK_PACKAGE_DESCRIPTION "Runs content-addressed steps that generate, time and replay, recomputes every\nresult from its raw rows, and signs the campaign so that it can be audited\nand reproduced.")
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/modes.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS git)
# What time/function and `engine cc` compile with.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc | c-compiler, libc6-dev, binutils")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, g++, gdb, mercurial, python3, slurm-client, zstd")
include(CPack)
