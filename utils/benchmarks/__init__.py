"""Our speed beside the peers', for utils/benchmark.py."""
