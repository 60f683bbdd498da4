description: What a host must show before its measurements count as calibrated.
policies:
  quiet-host:
    for: calibrate
    description: An idle machine with a fast physical disk, on which identical subjects agree within 10%.
    revision: 2026-09-29.3
    min_runs: 10
    max_median_floor: 10%
    max_cell_floor: 10%
    max_noisy_cells: 10%
    max_load_per_core: 0.10
    max_flush: 2.5ms
    min_small_files_per_second: 2000
    physical_volume: true
  shared-host:
    for: calibrate
    description: Any machine on which identical subjects are never told apart; only effects above the floor count.
    min_runs: 10
