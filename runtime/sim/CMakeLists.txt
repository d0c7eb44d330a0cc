# The simulated GPUs.
