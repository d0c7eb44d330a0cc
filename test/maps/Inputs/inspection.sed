/^#include <gpupart\/gpupart.h>/a#include "inspection.h"
s/gpupart::register_kernel(/record_kernel(/
s/gpupart::register_inspector(/record_inspector(/
