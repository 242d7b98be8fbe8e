/* The fused kernel of a term. The generated file includes this after its sizes, numbers, spaces and fields. */
#include "arguments.h"

#include "term/batch.h"
#include "term/lanes.h"
#include "term/line.h"

#include "term/access.h"
#include "term/geometry.h"

#include "term/fields.h"

#include "term/point.h"

#include "term/stages.h"

#if SUMAC_GPU
#include "term/schedule_gpu.h"
#else
#include "term/schedule_cpu.h"
#endif
