#include "support.h"
const Test solver_type_tests[] = {{NULL, NULL}};
