#pragma once

#include "api/export/weights.h"

namespace tenweld::detail {

// The plan as the C tables and size arithmetic that templates/driver.inc runs.
Fields plan_tables(const PlannedFunction& planned, const Interface& interface, const WeightsFile& weights);

}  // namespace tenweld::detail
