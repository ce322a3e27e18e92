#pragma once

#include <tenweld/compile.h>
#include <tenweld/creation.h>
#include <tenweld/elementwise.h>
#include <tenweld/error.h>
#include <tenweld/grad.h>
#include <tenweld/indexing.h>
#include <tenweld/linalg.h>
#include <tenweld/manipulation.h>
#include <tenweld/nn.h>
#include <tenweld/options.h>
#include <tenweld/print.h>
#include <tenweld/random.h>
#include <tenweld/reduction.h>
#include <tenweld/sorting.h>
#include <tenweld/tensor.h>
#include <tenweld/variable.h>
