; Multiplies to 128 bits and folds the halves together. The stable form has no i128, no i64
; and no struct values, so every line here is lowered.
target datalayout = "e-m:e-p:32:32-p10:8:8-p20:8:8-i64:64-i128:128-n32:64-S128-ni:1:10:20"
target triple = "wasm32-unknown-wasi"

define internal { i64, i64 } @multiply(i64 %a, i64 %b) {
  %wide.a = zext i64 %a to i128
  %wide.b = zext i64 %b to i128
  %product = mul i128 %wide.a, %wide.b
  %shifted = lshr i128 %product, 64
  %low = trunc i128 %product to i64
  %high = trunc i128 %shifted to i64
  %half = insertvalue { i64, i64 } poison, i64 %low, 0
  %pair = insertvalue { i64, i64 } %half, i64 %high, 1
  ret { i64, i64 } %pair
}

define i64 @mix(i64 %a, i64 %b) {
  %both = xor i64 %a, %b
  %pair = call { i64, i64 } @multiply(i64 %both, i64 u0x9E3779B97F4A7C15)
  %low = extractvalue { i64, i64 } %pair, 0
  %high = extractvalue { i64, i64 } %pair, 1
  %folded = xor i64 %low, %high
  ret i64 %folded
}
