description: What a host must show before its measurements count as calibrated, and how a CBST store behaves.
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

  escher_gpu:
    for: replay/cbst
    description: The CBST store of ESCHER-GPU at abcf9b2, which grows and never compacts.
    grows: true
    compacts: false
    scratch: exact
    checks_capacity: false
    occupancy: scan
    clamps_room: false
    has_rebuild: true
    has_compact: false
    counts_bins: true
    failure: exit
  mosp_escher:
    for: replay/cbst
    description: The CBST store of MOSP_ESCHER at 4b86159, which compacts and never grows.
    grows: false
    compacts: true
    scratch: geometric
    checks_capacity: true
    occupancy: counts-or-zero
    clamps_room: true
    has_rebuild: false
    has_compact: true
    counts_bins: false
    failure: exception
    exception_type: escher::EscherError
  dyng_default:
    for: replay/cbst
    description: The CBST store of dynG, which compacts first, then grows, and keeps headroom.
    grows: true
    compacts: true
    headroom: true
    scratch: geometric
    checks_capacity: true
    occupancy: counts-or-scan
    clamps_room: true
    has_rebuild: true
    has_compact: true
    counts_bins: true
    failure: exception
    exception_type: dyng::capacity_error
