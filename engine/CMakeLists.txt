file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(engine_core STATIC ${sources})
target_link_libraries(engine_core PUBLIC engine_flags PkgConfig::CORE_LIBRARIES m)
