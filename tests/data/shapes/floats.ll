; Run: floats
define fp128 @sum(fp128 %x, fp128 %y) {
  %sum = fadd fp128 %x, %y
  ret fp128 %sum
}
; Then: %sum = call fp128 @__addtf3(fp128 %x, fp128 %y)

define float @negate(float %x) {
  %minus = fneg float %x
  ret float %minus
}
; Then: %_ = xor i32 %_, -2147483648
; Never: fneg
