# The commit stack as an ordinary program, and under ThreadSanitizer. The tests that explore it build it with `engine cc`.
find_package(Threads REQUIRED)
set(stack_main ${PROJECT_SOURCE_DIR}/fixtures/commit-stack/main.c)
file(GLOB stack_parts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/fixtures/commit-stack/*.c)
list(REMOVE_ITEM stack_parts ${stack_main})

add_library(commit_stack STATIC ${stack_parts})
target_include_directories(commit_stack PUBLIC ${PROJECT_SOURCE_DIR}/stages/schedules/include)
target_compile_options(commit_stack PUBLIC ${sanitizers})
target_link_libraries(commit_stack PUBLIC Threads::Threads ${sanitizers})
add_executable(commit-stack ${stack_main})
target_link_libraries(commit-stack PRIVATE commit_stack)

add_executable(commit-stack-tsan ${stack_main} ${stack_parts})
target_include_directories(commit-stack-tsan PRIVATE ${PROJECT_SOURCE_DIR}/stages/schedules/include)
target_compile_options(commit-stack-tsan PRIVATE -fsanitize=thread)
target_link_libraries(commit-stack-tsan PRIVATE Threads::Threads -fsanitize=thread)
set_target_properties(commit-stack-tsan PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
set_target_properties(commit-stack commit-stack-tsan PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

engine_unit_tests(commit-stack commit_stack PkgConfig::CORE_LIBRARIES)

# Never built: it tells the linter how the explorer's test programs are compiled.
file(GLOB explored CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/fixtures/interleavings/*.c)
add_library(explored_programs OBJECT EXCLUDE_FROM_ALL ${explored})
target_compile_options(explored_programs PRIVATE -UNDEBUG)
