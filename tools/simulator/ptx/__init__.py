"""PTX for sm_75 to sm_120. Each instruction follows NVIDIA's manual, "PTX ISA" 9.2."""
