"""The front end that turns Pallas SparseCore kernels into assembly with virtual registers.

JAX lowers a kernel to its Mosaic dialect. `kernel` walks that, with the rules in `arithmetic`,
`lanes`, `accesses`, `streams` and `control`. The assembler's back end, in C, does the optimising,
and `launch` runs the result on the simulated machine.
"""
