description: What a replay of CBST traces compares after each operation.
field_sets:
  semantic:
    for: replay/cbst
    description: What a caller can see, and what decides the keys of later inserts.
    exception_type: true
    mapping: true
    compact_return: true
    growth: true
    compaction: true
    fixed_size: true
    initial_payload_size: true
    subtree_avail: true
    avail: true
    length: true
    row: true
    ordered_datasets: [H2V, H2H, V2V]
  offsets:
    for: replay/cbst
    description: Also where each row starts, and where its last segment does.
    like: semantic
    value: true
    tail_base: true
  exact:
    for: replay/cbst
    description: Every recorded field.
    like: offsets
    bins: true
    num_records: true
    alignment: true
    scratch_items: true
    scratch_payload: true
    device_bytes: true
    d: true
    before: true
    size: true
    occupancy: true
    tail_capacity: true
    segments: true
    row_len: true
    terminated: true
    row_order: true
