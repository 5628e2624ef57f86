"""The kernel language, in which a port describes its kernel, and the programs that it unrolls to."""
