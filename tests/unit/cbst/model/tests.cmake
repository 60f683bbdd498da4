engine_unit_tests(cbst/model engine_core cbst_model)
