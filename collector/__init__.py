"""Measures this machine: fingerprint, suites, backends and the executor."""
