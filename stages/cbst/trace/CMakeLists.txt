file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(cbst_trace STATIC ${sources})
target_link_libraries(cbst_trace PUBLIC engine_core PkgConfig::ZSTD)
target_link_libraries(engine_stages PUBLIC cbst_trace)
