; Run: addresses
define ptr @element(ptr %s, i32 %i) {
  %p = getelementptr inbounds { i32, [8 x i16] }, ptr %s, i32 0, i32 1, i32 %i
  ret ptr %p
}
; Then: %_ = getelementptr i16, ptr %s, i32 %i
; Next: %p = getelementptr i8, ptr %_, i32 4

define ptr @before(ptr %s) {
  %p = getelementptr [3 x i64], ptr %s, i8 -1, i32 2
  ret ptr %p
}
; Then: %p = getelementptr i8, ptr %s, i32 -8
