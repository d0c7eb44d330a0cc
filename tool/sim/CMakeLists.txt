# The compiler for simulated GPUs.
