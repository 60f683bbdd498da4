# What the main program links: the stages, and the files directly in each lane's folder. The lane says what
# becomes of its subfolders.
file(GLOB sources CONFIGURE_DEPENDS *.c */*.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
add_library(engine_stages STATIC ${sources})
target_link_libraries(engine_stages PUBLIC engine_core PkgConfig::ZSTD)

add_custom_target(commit_header
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DHEADER=${CMAKE_CURRENT_BINARY_DIR}/commit.h
          -P ${PROJECT_SOURCE_DIR}/packaging/commit.cmake
  BYPRODUCTS commit.h
  VERBATIM)
engine_program(engine bin main.c)
add_dependencies(engine commit_header)
target_include_directories(engine PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(engine PRIVATE engine_stages)

add_subdirectory(measure)
add_subdirectory(vcs)
add_subdirectory(cbst)
add_subdirectory(schedules)
