"""The measurements that the docs quote. Each module runs as `python -m benchmarks.NAME`."""
