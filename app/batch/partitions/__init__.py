"""Tables in many partitions, linked by other processes: on Dask, or by any engine."""
