engine_unit_tests(cbst/workload engine_stages)
