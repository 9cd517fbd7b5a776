; Run: the stable profile
define i64 @widen(i8 signext %c, ...) {
  %r = sext i8 %c to i64
  ret i64 %r
}
; Then: define void @widen(i32 %result, i32 %c.0, i32 %varargs) {
; Then: %c = trunc i32 %c.0 to i8
; Then: ret void
