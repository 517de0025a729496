// Graphs are many small allocations, and the library's shared build replaces nothing by itself.
#include <mimalloc-new-delete.h>
