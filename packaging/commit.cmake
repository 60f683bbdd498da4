# cmake -DSOURCE=DIR -DHEADER=FILE -P commit.cmake: writes the commit of the source, if that has changed.
set(commit "$Format:%h$") # filled in by `git archive`
if(EXISTS ${SOURCE}/.git)
  execute_process(COMMAND git -C ${SOURCE} describe --always --dirty --abbrev=12 --exclude=*
                  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT commit MATCHES "^[0-9a-f]+")
  set(commit unknown)
endif()
file(CONFIGURE OUTPUT ${HEADER} CONTENT "#define ENGINE_COMMIT \"${commit}\"\n")
