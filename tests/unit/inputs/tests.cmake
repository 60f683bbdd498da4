pkg_check_modules(LIBARCHIVE REQUIRED IMPORTED_TARGET libarchive)
add_library(inputs_driver STATIC ${CMAKE_CURRENT_LIST_DIR}/fuzz.c ${PROJECT_SOURCE_DIR}/engine/bundle/worker/unpack.c)
add_dependencies(inputs_driver engine)
target_include_directories(inputs_driver PRIVATE ${PROJECT_BINARY_DIR}/stages)
target_compile_definitions(inputs_driver PRIVATE RELEASE="${PROJECT_SOURCE_DIR}/fixtures/releases/0.2.0"
                                                 SCHEDULE="${PROJECT_SOURCE_DIR}/fixtures/commit-stack/schedules/hole.schedule"
                                                 ENGINE_PROGRAM="${PROJECT_BINARY_DIR}/bin/engine")
target_link_libraries(inputs_driver PUBLIC engine_stages PkgConfig::LIBARCHIVE)

engine_unit_tests(inputs inputs_driver)
target_compile_definitions(inputs_test_corpus PRIVATE CORPUS="${PROJECT_SOURCE_DIR}/fixtures/inputs/corpus")

# Needs clang, and the whole build compiled with -fsanitize=fuzzer-no-link: see fixtures/inputs/README.md.
add_executable(inputs_fuzzer EXCLUDE_FROM_ALL ${CMAKE_CURRENT_LIST_DIR}/mutator.c)
target_link_libraries(inputs_fuzzer PRIVATE inputs_driver)
target_link_options(inputs_fuzzer PRIVATE -fsanitize=fuzzer)
