# find_package(EngineBench) gives the target engine::bench.
if(NOT TARGET engine::bench)
  get_filename_component(_engine_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(engine::bench STATIC IMPORTED)
  set_target_properties(engine::bench PROPERTIES
    IMPORTED_LOCATION "${_engine_prefix}/lib/libengine-bench.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_engine_prefix}/include"
    INTERFACE_COMPILE_OPTIONS "-falign-functions=64;-falign-loops=64")
  unset(_engine_prefix)
endif()
