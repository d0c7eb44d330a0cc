# The analysis library.
