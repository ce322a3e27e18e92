// A matrix product is a sum of products over views, so spelling it out gives the same kernel.
#include <tenweld/tenweld.h>

namespace tw = tenweld;

int main() {
  const tw::Tensor a = tw::randn({256, 128});
  const tw::Tensor b = tw::randn({128, 64});
  const tw::Function built_in =
      tw::compile([](tw::Tensor a, tw::Tensor b) { return tw::gelu(tw::matmul(a, b) + 1); },
                  tw::Spec::like(a), tw::Spec::like(b));
  const tw::Function spelled_out =
      tw::compile([](tw::Tensor a,
                     tw::Tensor b) { return tw::gelu(tw::sum(a(tw::all, tw::all, tw::newaxis) * b, 1) + 1); },
                  tw::Spec::like(a), tw::Spec::like(b));

  const bool same = built_in.source() == spelled_out.source();
  fmt::print("{}\n{}same C: {}\n", built_in(a, b), built_in.explain(), same);
  return same ? 0 : 1;
}
