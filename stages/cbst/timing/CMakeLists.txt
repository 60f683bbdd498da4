engine_program(engine-cbst-timer libexec/engine main.c trial.c)
target_link_libraries(engine-cbst-timer PRIVATE engine_stages)
