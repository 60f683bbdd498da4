file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(engine_stages PRIVATE ${sources})
target_link_libraries(engine_stages PUBLIC ${CMAKE_DL_LIBS})
