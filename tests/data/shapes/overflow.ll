; Run: overflow
define { i32, i1 } @carry(i32 %x, i32 %y) {
  %pair = call { i32, i1 } @llvm.uadd.with.overflow(i32 %x, i32 %y)
  ret { i32, i1 } %pair
}
; Then: %_ = add i32 %x, %y
; Next: %_ = icmp ult i32 %_, %x

; A product is checked at twice the width.
define { i24, i1 } @product(i24 %x, i24 %y) {
  %pair = call { i24, i1 } @llvm.smul.with.overflow(i24 %x, i24 %y)
  ret { i24, i1 } %pair
}
; Then: %_ = mul i48 %_, %_
; Never: div
; Never: with.overflow
