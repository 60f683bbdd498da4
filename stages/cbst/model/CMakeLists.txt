file(GLOB sources CONFIGURE_DEPENDS *.c)

# Without engine_flags: users link it into programs that have neither GLib nor our sanitizers.
add_library(engine-cbst-model STATIC ${sources})
set_target_properties(engine-cbst-model PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden
                                                   ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install(TARGETS engine-cbst-model DESTINATION lib)
configure_file(include/engine/cbst_model.h ${PROJECT_BINARY_DIR}/include/engine/cbst_model.h COPYONLY)
install(FILES include/engine/cbst_model.h DESTINATION include/engine)

# The model with its adapter, for the engine's own programs: `cbst_model_store` in adapter/model_store.h.
add_library(cbst_model STATIC adapter/model_store.c)
set_target_properties(cbst_model PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
if(ENGINE_SANITIZE)
  target_sources(cbst_model PRIVATE ${sources})
  target_compile_options(cbst_model PRIVATE ${sanitizers})
else()
  target_link_libraries(cbst_model PUBLIC engine-cbst-model)
endif()

add_library(cbst_model_plugin MODULE adapter/plugin.c)
set_target_properties(cbst_model_plugin PROPERTIES OUTPUT_NAME model PREFIX ""
                                                   LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/engine/cbst)
target_link_libraries(cbst_model_plugin PRIVATE cbst_model)
target_link_options(cbst_model_plugin PRIVATE ${sanitizers})
install(TARGETS cbst_model_plugin DESTINATION lib/engine/cbst)
