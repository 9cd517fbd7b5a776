; Run: integers
define void @add(ptr %p, ptr %q) {
  %x = load i64, ptr %p
  %y = load i64, ptr %q
  %sum = add i64 %x, %y
  store i64 %sum, ptr %p
  ret void
}
; Then: %sum.0 = add i32 %x.0, %y.0
; Next: %_ = icmp ult i32 %sum.0, %x.0
; Then: store i32 %sum.1, ptr %_, align 4

; Three bytes are read, not four.
define i32 @odd(ptr %p) {
  %x = load i24, ptr %p
  %r = zext i24 %x to i32
  ret i32 %r
}
; Then: %_ = load i16, ptr %p, align 4
; Next: %_ = getelementptr i8, ptr %p, i32 2
; Next: %_ = load i8, ptr %_, align 2

; These are all inline.
define i1 @inline(ptr %p) {
  %x = load i128, ptr %p
  %product = mul i128 %x, %x
  %difference = sub i128 %product, %x
  %shifted = ashr i128 %difference, %x
  %less = icmp slt i128 %shifted, %x
  ret i1 %less
}
; Never: call
; Never: i64
; Never: i128 %
