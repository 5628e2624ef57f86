// A stand-in for the headers of the CANN toolkit that a host function includes. It comes before every host file, and
// the includes themselves are skipped.
//
// Bodies are in the .cpp files where they can be, since those are compiled once, and this for every operator.
#pragma once

// The toolkit's headers include these, and hosts rely on it.
#include <algorithm>
#include <array>
#include <cfloat>
#include <cinttypes>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <functional>
#include <iostream>
#include <limits>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <set>
#include <sstream>
#include <string>
#include <typeinfo>
#include <unordered_map>
#include <vector>

#include <sys/syscall.h>
#include <unistd.h>

#include "constants.h"
#include "context.h"
#include "definition.h"
#include "helpers.h"
#include "library.h"
#include "log.h"
#include "narrow_floats.h"
#include "other_chips.h"
#include "platform.h"
#include "registry.h"
#include "secure_c.h"
#include "template_key.h"
#include "tensor.h"
#include "tiling_data.h"
#include "tiling_steps.h"
#include "types.h"

// The toolkit's headers leak these.
using std::map;
using std::string;
using std::vector;
