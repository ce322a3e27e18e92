#pragma once

#include "ir/plan.h"
#include "runtime/executable.h"
#include "tests/random_programs/program.h"

namespace tenweld::proof {

// Runs a plan in the least forgiving way that ir/plan.h allows: tasks in shuffled ranges over two scratches,
// and all working memory full of junk and between guard pages. Throws runtime::IndexError as a call does.
void run_strictly(const Program& program, const ir::Plan& plan, const runtime::Arguments& arguments);

}  // namespace tenweld::proof
