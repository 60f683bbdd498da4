# Without engine_flags: users link it into programs that have neither GLib nor our sanitizers.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(engine-bench STATIC ${sources} $<TARGET_OBJECTS:engine_counters>)
set_target_properties(engine-bench PROPERTIES POSITION_INDEPENDENT_CODE ON
                                              ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# Whatever the build type: its yardsticks need optimising.
target_compile_options(engine-bench PRIVATE -O2 -g0)
install(TARGETS engine-bench DESTINATION lib)

if(ENGINE_TESTS)
  # Gives the shipped example the project's warnings and lints.
  add_executable(example_functions ${PROJECT_SOURCE_DIR}/manifests/functions/cases.c)
  target_include_directories(example_functions PRIVATE include)
  target_link_libraries(example_functions PRIVATE engine-bench)
endif()

include(CMakePackageConfigHelpers)
set(package lib/cmake/EngineBench)
configure_file(include/engine/bench.h ${PROJECT_BINARY_DIR}/include/engine/bench.h COPYONLY)
configure_file(engine-bench.pc.in ${PROJECT_BINARY_DIR}/lib/pkgconfig/engine-bench.pc @ONLY)
configure_file(EngineBenchConfig.cmake ${PROJECT_BINARY_DIR}/${package}/EngineBenchConfig.cmake COPYONLY)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/${package}/EngineBenchConfigVersion.cmake
                                 COMPATIBILITY SameMajorVersion)
foreach(folder include/engine lib/pkgconfig ${package})
  install(DIRECTORY ${PROJECT_BINARY_DIR}/${folder}/ DESTINATION ${folder})
endforeach()
