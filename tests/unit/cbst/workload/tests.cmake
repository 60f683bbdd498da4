engine_unit_tests(cbst/workload cbst_workload)
