"""AMD's code objects, for gfx9 to gfx12.

Each instruction follows the pseudocode and the notes in AMD's manuals of the CDNA, RDNA 3 and
RDNA 4 instruction sets. The state in which a wave starts follows LLVM's guide to AMDGPU.
"""
