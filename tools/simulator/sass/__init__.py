"""Runs a cubin for sm_80 to sm_90, to count the instructions that its warps issue.

NVIDIA lists SASS's instructions and does not define them. Each meaning here is inferred from what
`ptxas` writes for PTX, and the tests compare the results of the two.
"""
