// Expected bits follow from IEEE 754.
#include "ir/literal.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>

namespace tenweld::ir {
namespace {

std::uint64_t bits_of(DType dtype, double value) { return Literal::from_double(dtype, value).bits; }

TEST(Literal, HalvesRoundToNearestEvenAtEveryBoundary) {
  for (const DType dtype : {DType::f16, DType::bf16}) {
    const std::uint64_t infinity = dtype == DType::f16 ? 0x7c00 : 0x7f80;
    ASSERT_EQ(Literal::highest(dtype).bits, infinity);
    for (std::uint64_t bits = 0; bits + 1 < infinity; ++bits) {
      const double value = Literal{dtype, bits}.as_double();
      const double middle = (value + Literal{dtype, bits + 1}.as_double()) / 2;
      ASSERT_EQ(bits_of(dtype, -value), bits | 0x8000);
      ASSERT_EQ(bits_of(dtype, std::nextafter(middle, 0)), bits);
      ASSERT_EQ(bits_of(dtype, middle), bits + bits % 2);
      ASSERT_EQ(bits_of(dtype, std::nextafter(middle, INFINITY)), bits + 1);
    }
  }
}

TEST(Literal, HalvesHaveTheirStandardValues) {
  for (std::uint32_t bits = 0; bits < 0x7f80; ++bits) {
    ASSERT_EQ((Literal{DType::bf16, bits}.as_double()), std::bit_cast<float>(bits << 16));
  }
  EXPECT_EQ(bits_of(DType::f16, 0x1p-24), 1);
  EXPECT_EQ(bits_of(DType::f16, 1), 0x3c00);
  EXPECT_EQ(bits_of(DType::f16, 65519), 0x7bff);
  EXPECT_EQ(bits_of(DType::f16, 65520), 0x7c00);
  EXPECT_EQ(Literal::from_double(DType::f16, 1.0 / 7).as_double(), 0.142822265625);
  EXPECT_TRUE(std::isnan(Literal::from_double(DType::bf16, NAN).as_double()));
}

TEST(Literal, IntegersRoundOnce) {
  // Through f64, the lowest bit is lost and the tie goes down.
  const std::int64_t above_a_tie = (std::int64_t{1} << 60) + (std::int64_t{1} << 52) + 1;
  EXPECT_EQ(Literal::from_integer(DType::bf16, above_a_tie).as_double(), 0x1p60 + 0x1p53);
  EXPECT_EQ(Literal::highest(DType::u64).cast(DType::f32).as_double(), 0x1p64);
}

TEST(Literal, FloatToIntegerSaturates) {
  EXPECT_EQ(bits_of(DType::i32, NAN), 0);
  EXPECT_EQ(bits_of(DType::i32, 3e9), 0x7fffffff);
  EXPECT_EQ(bits_of(DType::i32, -1.5), 0xffffffff);
  EXPECT_EQ(bits_of(DType::u8, -7), 0);
  EXPECT_EQ(bits_of(DType::i64, 0x1p63), 0x7fffffffffffffff);
  EXPECT_EQ(bits_of(DType::u64, 0x1p63), 0x8000000000000000);
  EXPECT_EQ(bits_of(DType::boolean, NAN), 1);
}

TEST(Literal, IntegersWrap) {
  EXPECT_EQ(Literal::from_integer(DType::i8, 200).as_integer(), -56);
  EXPECT_EQ(Literal::from_integer(DType::i8, -1).cast(DType::u32).bits, 0xffffffff);
  EXPECT_EQ(Literal::from_integer(DType::i32, 256).cast(DType::boolean).bits, 1);
}

}  // namespace
}  // namespace tenweld::ir
