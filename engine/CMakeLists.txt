file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
file(GLOB bundle_worker CONFIGURE_DEPENDS bundle/worker/*.c)
list(REMOVE_ITEM sources ${bundle_worker})
add_library(engine_core STATIC ${sources})
target_link_libraries(engine_core PUBLIC engine_flags PkgConfig::CORE_LIBRARIES m)

pkg_check_modules(LIBARCHIVE REQUIRED IMPORTED_TARGET libarchive)
engine_program(engine-bundle libexec/engine ${bundle_worker})
target_link_libraries(engine-bundle PRIVATE engine_core PkgConfig::LIBARCHIVE PkgConfig::ZSTD)
