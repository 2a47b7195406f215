"""Records, their Arrow form, units and the benchmark catalogue."""
