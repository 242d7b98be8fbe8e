#include "support.h"
const Test value_tests[] = {{NULL, NULL}};
