engine_unit_tests(cbst/replay engine_stages cbst_model)
target_sources(cbst_replay_test_damage PRIVATE ${CMAKE_CURRENT_LIST_DIR}/fuzz.c)
target_compile_definitions(cbst_replay_test_damage PRIVATE CORPUS="${PROJECT_SOURCE_DIR}/fixtures/cbst/corpus")

# Needs clang, and the whole build compiled with -fsanitize=fuzzer-no-link: see fixtures/cbst/README.md.
add_executable(cbst_fuzzer EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/fuzz.c)
target_link_libraries(cbst_fuzzer PRIVATE engine_stages cbst_model)
target_link_options(cbst_fuzzer PRIVATE -fsanitize=fuzzer)
