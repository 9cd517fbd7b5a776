; Run: integers
; Formatting a number needs no helper.
define void @digit(ptr %p) {
  %x = load i64, ptr %p
  %tens = udiv i64 %x, 10
  store i64 %tens, ptr %p
  ret void
}
; Then: %_ = udiv i32 %x.1, 10
; Then: %_ = udiv i32 %_, 10
; Then: %_ = udiv i32 %_, 10
; Then: ret void

define i64 @general(i64 %x, i64 %y) {
  %r = udiv i64 %x, %y
  ret i64 %r
}
; Then: %_ = call i64 @pnacl.udiv.i64(i64 %x, i64 %y)
