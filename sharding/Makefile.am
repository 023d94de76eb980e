# Pure planning: no MPI, hwloc, files or environment.
