engine_unit_tests(cbst/trace engine_stages cbst_model)
