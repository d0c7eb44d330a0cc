// Stands before cuRAND's header of this name, which would take the next one from its own folder.
#include <curand_mtgp32_kernel.h>
// Must come second.
#include_next <curand_kernel.h>
