configure_file(include/engine/explore.h ${PROJECT_BINARY_DIR}/include/engine/explore.h COPYONLY)
install(FILES include/engine/explore.h DESTINATION include/engine)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_subdirectory(runtime)
endif()
