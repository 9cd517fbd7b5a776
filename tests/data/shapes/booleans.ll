; Run: booleans
define void @toggle(ptr %p) {
  %flag = load volatile i1, ptr %p, align 4
  %other = add i1 %flag, true
  store volatile i1 %other, ptr %p
  ret void
}
; Then: %_ = load volatile i8, ptr %p, align 4
; Next: %flag = trunc i8 %_ to i1
; Next: %other = xor i1 %flag, true
; Next: %_ = zext i1 %other to i8
; Next: store volatile i8 %_, ptr %p, align 1
