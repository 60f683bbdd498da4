file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(engine_stages PRIVATE ${sources})
