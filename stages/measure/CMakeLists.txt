# Without engine_flags, so without sanitizers: their memory would become every child's reported minimum.
engine_program(engine-launcher libexec/engine launcher/main.c)
target_link_options(engine-launcher PRIVATE -static)
