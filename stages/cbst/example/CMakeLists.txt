configure_file(store.c ${PROJECT_BINARY_DIR}/share/engine/examples/cbst/store.c COPYONLY)
install(FILES store.c DESTINATION share/engine/examples/cbst)

if(ENGINE_TESTS)
  # Gives it the project's warnings and lints.
  add_library(cbst_example OBJECT store.c)
  target_link_libraries(cbst_example PRIVATE cbst_store_header)
endif()
