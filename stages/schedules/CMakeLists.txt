configure_file(include/engine/explore.h ${PROJECT_BINARY_DIR}/include/engine/explore.h COPYONLY)
install(FILES include/engine/explore.h DESTINATION include/engine)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_subdirectory(runtime)
endif()

# What builtin:commit-concurrency compiles.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/engine/fixtures)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/fixtures/commit-stack ${PROJECT_BINARY_DIR}/share/engine/fixtures/commit-stack SYMBOLIC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/fixtures/commit-stack DESTINATION share/engine/fixtures PATTERN .clang-format EXCLUDE)
