cbst_store_plugin(lanes tests ${PROJECT_SOURCE_DIR}/stages/cbst/store/device_host.c unit/cbst/store/lanes.c)
target_compile_definitions(cbst_lanes PRIVATE TEAM_LANES=5)

add_library(cbst_twins STATIC unit/cbst/store/twins.c)
target_link_libraries(cbst_twins PUBLIC engine_core cbst_store_header ${CMAKE_DL_LIBS})
add_dependencies(cbst_twins cbst_model_plugin cbst_cpu cbst_lanes)
engine_unit_tests(cbst/store cbst_twins)

add_executable(bench_cbst_store bench/cbst_store.c)
set_target_properties(bench_cbst_store PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(bench_cbst_store PRIVATE cbst_twins m)
