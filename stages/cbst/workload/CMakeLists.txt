file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(cbst_workload STATIC ${sources})
target_link_libraries(cbst_workload PUBLIC engine_core cbst_model)
target_link_libraries(engine_stages PUBLIC cbst_workload)
