// tiletune's model of the Ascend C kernel API, for the vector cores of the 910B. docs/ascend-c-api.md describes it.
#pragma once

#include "api/language.h"

#include "api/constants.h"
#include "api/cube_names.h"
#include "api/data_copy.h"
#include "api/elementwise.h"
#include "api/entry.h"
#include "api/internals.h"
#include "api/intrinsics.h"
#include "api/operators.h"
#include "api/pipe.h"
#include "api/rearranging.h"
#include "api/reductions.h"
#include "api/scalars.h"
#include "api/selection.h"
#include "api/sorting.h"
#include "api/sync.h"
#include "api/tensor_list.h"
