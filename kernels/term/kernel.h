/* The fused kernel of a term. The generated file includes this after all that interface.h describes. */
#include "arguments.h"

#include "term/batch.h"
#include "term/lanes.h"

#include "term/access.h"
#include "term/jacobian.h"

#include "term/fields.h"

#include "term/call.h"

#if SUMAC_IN_SINGLE
#include "term/single.h"
#else
#include "term/point.h"
#endif

#if SUMAC_AT_POINTS
#include "points/modes.h"
#include "term/nodes.h"

#include "points/stages.h"
#elif SUMAC_IS_TABULATED
#include "term/nodes.h"

#include "term/tables.h"
#else
#include "term/geometry.h"
#include "term/line.h"

#include "term/stages.h"
#endif

#if SUMAC_GPU
#include "term/block.h"
#if SUMAC_AT_POINTS
#include "points/stages_gpu.h"
#elif SUMAC_IS_TABULATED
#include "term/tables_gpu.h"
#else
#include "term/stages_gpu.h"
#endif
#include "term/patch.h"

#include "term/schedule_gpu.h"
#else
#include "term/schedule_cpu.h"
#endif
