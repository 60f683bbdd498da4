description: Sets of CBST traces that dynG recorded from the original stores, with the pins that it publishes.
trace_sets:
  mosp_escher_targeted:
    description: MOSP_ESCHER at 4b86159 in targeted scenarios, with compactions, exceptions and all three degree bins.
    manifest_sha256: 280d185aaa4f4321c96810cb41bf336e67a5a82fff0c340565b222a80072e353
    mode: full
    cases:
      targeted_large: d4ec8a228f721f7145301c963071c1ae9ef13319fbaa1ca64b2de6f22ecf47e6
      targeted_small: 401103965faa0ba140055b651331fd487367e4b1732279abae7f7c9b052bd0c0
