"""Where fits run: a pool of processes, or Dask."""
