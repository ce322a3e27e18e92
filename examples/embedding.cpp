// Looks up rows of a table. The one-hot spelling compiles to a direct load too.
#include <tenweld/tenweld.h>

namespace tw = tenweld;

int main() {
  const tw::Tensor table = tw::reshape(tw::arange(4000, tw::f32), {1000, 4});
  const tw::Tensor ids = tw::tensor<std::int64_t>({3, 999, 0});
  const tw::Tensor rows = tw::embedding(table, ids);
  fmt::print("{}\n", rows);

  const tw::Function one_hot = tw::compile(
      [](tw::Tensor table, tw::Tensor ids) {
        const tw::Tensor is_wanted = tw::arange(1000) == ids(tw::all, tw::newaxis);
        return tw::sum(tw::where(is_wanted(tw::ellipsis, tw::newaxis), table, 0), 1);
      },
      tw::Spec::like(table), tw::Spec::like(ids));
  fmt::print("{}", one_hot.explain());
  return tw::all(one_hot(table, ids) == rows).item<bool>() ? 0 : 1;
}
