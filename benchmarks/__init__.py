"""The measurements behind docs/performance.md. `make bench` runs the main one."""
