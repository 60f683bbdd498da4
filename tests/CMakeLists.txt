pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Each unit/FOLDER/test_NAME.c is one cmocka program, linked with the given libraries.
function(engine_unit_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS unit/${folder}/test_*.c)
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WE)
    string(REPLACE "/" "_" target ${folder}_${name})
    add_executable(${target} ${source})
    set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    target_link_libraries(${target} PRIVATE PkgConfig::CMOCKA ${ARGN})
    add_test(NAME ${target} COMMAND ${target})
  endforeach()
endfunction()

foreach(folder base manifest plan store campaign)
  engine_unit_tests(${folder} engine_core)
endforeach()
engine_unit_tests(measure engine_stages)
foreach(folder command counting function host judge report)
  engine_unit_tests(measure/${folder} engine_stages)
endforeach()
engine_unit_tests(vcs engine_stages)
foreach(worker generator sizer timing)
  engine_unit_tests(vcs/${worker} vcs_${worker} vcs_libgit2)
endforeach()

add_executable(saboteur tools/saboteur.c)

# Folders whose tests need libraries of their own say so themselves.
file(GLOB_RECURSE lists CONFIGURE_DEPENDS unit/tests.cmake)
foreach(list ${lists})
  include(${list})
endforeach()
