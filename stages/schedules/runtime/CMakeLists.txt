# Without engine_flags: it is linked into programs that have neither GLib nor our sanitizers.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(explore_runtime OBJECT ${sources})
# As one unit, so that the path of a step is inlined.
set_target_properties(explore_runtime PROPERTIES C_VISIBILITY_PRESET hidden UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_definitions(explore_runtime PRIVATE ENGINE_EXPLORE)
# Without debug information, so that no trace shows its lines. Hooks are declared by libc or by nobody.
target_compile_options(explore_runtime PRIVATE -O3 -g0 -fPIE -mcx16 -U_FORTIFY_SOURCE -UNDEBUG -Wno-missing-prototypes
                                               -Wno-format-nonliteral -fno-optimize-sibling-calls -fno-stack-protector)
# This tuning avoids string instructions, which take longer to start than a whole step.
target_compile_options(explore_runtime PRIVATE -mtune=znver2)
set_source_files_properties(once.c PROPERTIES COMPILE_OPTIONS -fexceptions)
file(GLOB hooks hooks_*.c)
set_source_files_properties(${hooks} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
find_library(BOOST_CONTEXT libboost_context.a REQUIRED)

# The functions that the linker wraps. The runtime's own calls of them go straight to libc.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS hooks_libc.c)
file(STRINGS hooks_libc.c wrapped REGEX "^WRAP")
list(TRANSFORM wrapped REPLACE "^WRAP[A-Z_]*\\(([a-z0-9_]+),.*" "\\1")
list(TRANSFORM wrapped REPLACE "(.+)" "--redefine-sym=\\1=__real_\\1" OUTPUT_VARIABLE renames)
list(TRANSFORM wrapped REPLACE "(.+)" "\"\\1\",\n" OUTPUT_VARIABLE names)
list(JOIN names "" names)
file(CONFIGURE OUTPUT wrapped_names.inc CONTENT "${names}")
target_include_directories(engine_stages PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# So that `engine cc` can look for atomic instructions in all other code.
list(APPEND renames --rename-section=.text=engine_text --rename-section=.text.unlikely=engine_text_cold)

# One object whose only global symbols are the hooks, so that no name of the program's can clash with it.
set(folder ${PROJECT_BINARY_DIR}/lib/engine)
file(MAKE_DIRECTORY ${folder})
add_custom_command(
  OUTPUT ${folder}/explore.o ${folder}/explore-asan.o
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -o whole.o $<TARGET_OBJECTS:explore_runtime> ${BOOST_CONTEXT}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden -L jump_fcontext -L make_fcontext ${renames} whole.o ${folder}/explore.o
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -o whole.o "$<FILTER:$<TARGET_OBJECTS:explore_runtime>,EXCLUDE,hooks_heap>"
          ${BOOST_CONTEXT}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden -L jump_fcontext -L make_fcontext ${renames} whole.o
          ${folder}/explore-asan.o
  DEPENDS explore_runtime $<TARGET_OBJECTS:explore_runtime>
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(explore_objects ALL DEPENDS ${folder}/explore.o ${folder}/explore-asan.o)
add_dependencies(engine explore_objects)
configure_file(explore.specs ${folder}/explore.specs COPYONLY)
install(FILES explore.specs ${folder}/explore.o ${folder}/explore-asan.o DESTINATION lib/engine)
