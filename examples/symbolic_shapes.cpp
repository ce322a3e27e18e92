// One compile serves every batch size, and a Variable carries a total from call to call.
#include <tenweld/tenweld.h>

namespace tw = tenweld;

int main() {
  const tw::Dim batch{"batch"};
  const tw::Variable rows_seen{tw::zeros({}, tw::i64)};
  const tw::Function probabilities = tw::compile(
      [&](tw::Tensor logits) {
        rows_seen.assign(rows_seen + batch);
        return tw::softmax(logits, -1);
      },
      tw::Spec{tw::f32, {batch, 4}});

  for (const int rows : {2, 0, 1, 1000}) {
    const tw::Tensor p = probabilities(tw::randn({rows, 4}));
    fmt::print("{} sums to {:.1f}\n", p.shape(), tw::sum(p).item<float>());
  }
  fmt::print("{} rows in all\n", rows_seen);
  return rows_seen.value().item<int>() == 1003 ? 0 : 1;
}
